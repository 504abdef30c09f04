"""What `hopcast calibrate` prints."""

from pathlib import Path

from hopcast.calibrate import findings
from hopcast.calibrate.whole_fit import Calibrated
from hopcast.cli.output import print_columns


def print_calibration(calibrated: Calibrated, output: Path | None) -> None:
    calibration = calibrated.calibration
    print(f"Fitted to {calibration.source}:")
    for line in findings.fitted_lines(calibration):
        print(f"  {line}")
    if unfixed := list(findings.open_lines(calibration)):
        print("The measurements do not fix:")
        for line in unfixed:
            print(f"  {line}")
    print(f"\nOn {calibrated.check}:\n")
    print_columns([list(findings.ERROR_HEADINGS), *findings.error_rows(calibrated)], [0, 4])
    print(f"\n{findings.ERROR_MEANING}")
    for line in findings.caveats(calibrated):
        print(line)
    if output:
        print(f"Use it with --equipment {output}.")
    else:
        print("To keep the fit, add -o equipment.yaml.")
