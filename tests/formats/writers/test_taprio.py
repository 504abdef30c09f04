import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from hopcast.formats.readers import read_cases
from hopcast.formats.writers.taprio import Scripts, script_names
from hopcast.network.gates import GateEntry

NETWORK = """\
links:
  - {nodes: &ends [a, "$(touch x);'`touch y`"], rate: 100 Mbit/s, framing: ethernet, one_way: true,
     scheduler: sp, idle_slopes: {1: 20 Mbit/s},
     gates: [{for: 200 us, open: [0]}, {for: 800 us, open: [1, 2]}]}
  - {nodes: [A, ../a], rate: 1 Gbit/s}
  - {nodes: [a_2, -rf], rate: 1 Gbit/s}
flows:
  - {name: "control\\u2028touch z", path: *ends, period: 1 ms, packet_size: 980 B, offset: 12.5 us}
  - {name: video, path: *ends, period: 1 ms, packet_size: 980 B, class: 1}
  - {name: rest, path: *ends, period: 1 ms, packet_size: 980 B, class: 2}
"""
CREDITS_BITS = {0: {1: 7075.0}}
DEVICE = {"DEV_TO___touch_x____touch_y_": "eth 0"}


@pytest.fixture
def network(tmp_path):
    (tmp_path / "n.yaml").write_text(NETWORK)
    return next(read_cases(tmp_path / "n.yaml")).network


def run(script, folder, kernel="6.12.0", driver="veth", **variables):
    """Run it with a `tc` that prints its arguments, as if on this kernel and driver."""
    folder = folder / "run"
    folder.mkdir(exist_ok=True)
    stand_in = 'tc() { printf "%s|" "$@"; echo; }\n'
    stand_in += f"uname() {{ echo {kernel}; }}\nreadlink() {{ echo ../drivers/{driver}; }}\n"
    done = subprocess.run(
        ["sh", "-c", stand_in + script],
        cwd=folder,
        env={"PATH": os.defpath, **variables},
        capture_output=True,
        text=True,
    )
    assert not list(folder.iterdir())
    return done


def test_masks_map_and_shaper_follow_linuxs_order(network, tmp_path):
    script = Scripts(network, CREDITS_BITS, "Guaranteed.", is_proved=True).text("a")
    printed = run(script, tmp_path, **DEVICE).stdout
    assert printed.count("|dev|eth 0|") == 4
    gates = (
        "qdisc replace dev eth 0 parent root handle 100: stab overhead 12 taprio num_tc 3 "
        "map 0 0 0 0 0 0 1 2 0 0 0 0 0 0 0 0 queues 1@0 1@1 1@2 base-time 0 "
        "sched-entry S 04 200000 sched-entry S 03 800000 clockid CLOCK_TAI "
    )
    # 20 Mbit/s over 80% of the time. A frame of 1,000 B costs 3/4 of its size.
    shaper = (
        "qdisc replace dev eth 0 parent 100:2 cbs idleslope 25000 sendslope -75000 hicredit 885 "
        "locredit -750 offload 0 "
    )
    # Adding the shaper stops the kernel's timer, and all gates would stay open.
    assert printed.replace("|", " ").splitlines()[1:] == [gates, shaper, gates]
    assert "control touch z: priority 7, offset 12.5 us, every 1 ms\n" in script


@pytest.mark.parametrize(
    ("machine", "is_queue_0_first"),
    [
        ({"kernel": "6.3.0"}, False),
        ({"kernel": "6.10.1"}, False),
        ({"kernel": "6.1.0-61-amd64"}, True),
        ({"kernel": "5.15.0"}, True),
        ({"kernel": "5.15.0", "TAPRIO_MODE": "flags 0x2"}, False),
        ({"driver": "igc", "TAPRIO_MODE": "flags 0x2"}, True),
        ({"driver": "igc", "QUEUE_0_FIRST": "0"}, False),
        ({"QUEUE_0_FIRST": "1"}, True),
    ],
)
def test_class_0_gets_the_queue_that_is_served_first(network, tmp_path, machine, is_queue_0_first):
    link = replace(network.links[0], idle_slopes_bps=(1e7, 0, 0))
    scripts = Scripts(replace(network, links=(link, *network.links[1:])), {}, "", is_proved=True)
    printed = run(scripts.text("a"), tmp_path, **DEVICE, **machine).stdout.replace("|", " ")
    wanted = ["map 0 0 0 0 0 0 1 2 0 ", "S 04 200000 sched-entry S 03 800000", "100:3 cbs"]
    if is_queue_0_first:
        wanted = ["map 2 2 2 2 2 2 1 0 2 ", "S 01 200000 sched-entry S 06 800000", "100:1 cbs"]
    assert all(each in printed for each in wanted)
    assert printed.count(" taprio ") == (1 if "TAPRIO_MODE" in machine else 2)


def test_a_shaper_on_an_idle_port_counts_with_full_frames(network):
    link = replace(network.links[0], source="A", gates=())
    script = Scripts(replace(network, links=(*network.links, link)), CREDITS_BITS, "", is_proved=True).text(
        "A"
    )
    assert "sched-entry S 07 1000000" in script and "hicredit 308 locredit -1231" in script


def test_nothing_runs_before_the_interfaces_are_named(network, tmp_path):
    done = run(Scripts(network, CREDITS_BITS, "", is_proved=True).text("a"), tmp_path)
    assert done.returncode and not done.stdout and next(iter(DEVICE)) in done.stderr


@pytest.mark.parametrize(
    ("first_s", "is_proved", "reason"),
    [
        (2e-4, False, "not proved"),
        (2e-4 + 1e-12, True, "whole nanoseconds"),
        (4.799e-6, True, "too short"),
        (3.0, True, "no cycle of over"),
    ],
)
def test_what_is_not_proved_or_not_possible_refuses_to_run(network, tmp_path, first_s, is_proved, reason):
    link = replace(network.links[0], gates=(GateEntry(first_s, (0,)), network.links[0].gates[1]))
    scripts = Scripts(replace(network, links=(link, *network.links[1:])), CREDITS_BITS, "", is_proved)
    done = run(scripts.text("a"), tmp_path, **DEVICE)
    assert done.returncode == 1 and not done.stdout and reason in done.stderr and reason in scripts.notes[0]
    assert all(line.lstrip().startswith("#") for line in scripts.text("a").splitlines() if "tc " in line)


def test_a_list_that_tc_would_cut_short_needs_consent(network, tmp_path):
    link = replace(network.links[0], gates=network.links[0].gates * 16)
    script = Scripts(
        replace(network, links=(link, *network.links[1:])), CREDITS_BITS, "", is_proved=True
    ).text("a")
    assert not run(script, tmp_path, **DEVICE).stdout
    assert run(script, tmp_path, **DEVICE, LONG_LISTS="1").stdout.count("sched-entry") == 2 * 32


def test_each_node_gets_a_file_of_its_own_inside_the_folder(network):
    names = ["a.sh", "__touch_x____touch_y_.sh", "A_2.sh", "___a.sh", "a_2_2.sh", "_rf.sh"]
    assert list(script_names(network).values()) == names


def test_the_real_tc_parses_the_commands(network):
    """It runs in an empty network namespace, and looks for the device only after it has parsed all else."""
    variables = {"PATH": f"{os.defpath}:/usr/sbin:/sbin", **dict.fromkeys(DEVICE, "absent")}
    shell = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*shell, "tc -V"], env=variables).returncode:
        pytest.skip("needs iproute2 and user namespaces")
    script = 'tc() { command tc "$@" || true; }\n' + Scripts(network, CREDITS_BITS, "", is_proved=True).text(
        "a"
    )
    done = subprocess.run([*shell, script], env=variables, capture_output=True, text=True)
    assert done.stderr == 'Cannot find device "absent"\n' * 3
