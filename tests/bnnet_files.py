"""A folder in BNNetSimulator's format."""

import io
import tarfile

import networkx as nx

NO_FLOW, NO_RESULT = "-1,0,-1,0,0", "0,0,0" + ",-1" * 8
POISSON, RESULT = "0,500,0.5,10,2,1000,300,1700,1", "0.5,0.5,0.1,0.2,-2,0.1,0.1,0.15,0.3,0.4,0.01"
MATRIX = "-1,7,7,\n0,-1,1,\n3,3,-1,\n"


def cells(filled, empty):
    return "".join(filled.get(position, empty) + ";" for position in range(9))


def write_set(folder, routing=MATRIX, **members):
    """Nodes 0, 1 and 2 in a row, with a flow from 0 to 2 and a stray one on the diagonal."""
    graph = nx.DiGraph()
    graph.add_node(0, queueSize=32)
    scheduled = {
        "schedulingPolicy": "WFQ",
        "levelsQoS": "2",
        "schedulingWeights": "75,25",
        "tosToQoSqueue": "0,2;1",
    }
    graph.add_nodes_from([1, 2], bufferSizes="8000,16000", **scheduled)
    for a, b, port in ((0, 1, 7), (1, 0, 0), (1, 2, 1), (2, 1, 3)):
        graph.add_edge(a, b, port=port, bandwidth="10000")
    for name in ("graphs", "routings", "links_bw"):
        (folder / name).mkdir(parents=True)
    nx.write_gml(graph, folder / "graphs/g.txt")
    (folder / "links_bw/fast.txt").write_text("1;2;40000\n")
    if routing == "folder":
        (folder / "routings/r").mkdir()
    for name in [f"r/Routing_src_{node}.txt" for node in range(3)] if routing == "folder" else ["r"]:
        (folder / "routings" / name).write_text(MATRIX if routing == "folder" else routing)
    files = {
        "input_files": "5;g.txt;r;fast.txt",
        "stability": "1000;0.0009;OK;Mem(KB):1;Time(s):1",
        "traffic": "500|" + cells({0: POISSON, 2: POISSON}, NO_FLOW),
        "simulationResults": "1,0,1|" + cells({2: RESULT}, NO_RESULT),
    } | members
    with tarfile.open(folder / "results_0_0.tar.gz", "w:gz") as tar:
        for name, line in files.items():
            info = tarfile.TarInfo(f"results/{name}.txt")
            info.size = len(line) + 1
            tar.addfile(info, io.BytesIO(f"{line}\n".encode()))
