figures:
  error_cdf: {max_error_percent: 125, targets: [p50_s, p99_s, p99_999_s]}
