// hopcast's driver for DiscoDNC. It runs as a single source file: java -cp CLASS_PATH dnc.java MODE FILE...
//
// A file holds one network, as lines "server RATE LATENCY" and "flow RATE BURST SERVER...".
// MODE is a comma-separated list of analyses, which writes a line with the flows' bounds for each to FILE.bounds;
// or "ulp", which writes each flow's linear program to FILE.<flow>.lp.

import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.networkcalculus.dnc.AnalysisConfig;
import org.networkcalculus.dnc.AnalysisConfig.ArrivalBoundMethod;
import org.networkcalculus.dnc.AnalysisConfig.MaxScEnforcement;
import org.networkcalculus.dnc.AnalysisConfig.MultiplexingEnforcement;
import org.networkcalculus.dnc.Calculator;
import org.networkcalculus.dnc.curves.Curve;
import org.networkcalculus.dnc.feedforward.ArrivalBoundDispatch;
import org.networkcalculus.dnc.feedforward.UniqueLinearProgram;
import org.networkcalculus.dnc.network.server_graph.Flow;
import org.networkcalculus.dnc.network.server_graph.Server;
import org.networkcalculus.dnc.network.server_graph.ServerGraph;
import org.networkcalculus.dnc.tandem.AbstractTandemAnalysis;
import org.networkcalculus.dnc.tandem.analyses.PmooAnalysis;
import org.networkcalculus.dnc.tandem.analyses.SeparateFlowAnalysis;
import org.networkcalculus.dnc.tandem.analyses.TandemMatchingAnalysis;
import org.networkcalculus.dnc.tandem.analyses.TotalFlowAnalysis;
import org.networkcalculus.num.Num;
import org.networkcalculus.num.NumBackend;

public class Driver {
    final ServerGraph graph = new ServerGraph();
    final List<Flow> flows = new ArrayList<>();

    Driver(String file) throws Exception {
        List<Server> servers = new ArrayList<>();
        Set<List<Server>> turns = new HashSet<>();
        for (String line : Files.readAllLines(Paths.get(file))) {
            String[] words = line.split(" ");
            double rate = Double.parseDouble(words[1]), second = Double.parseDouble(words[2]);
            if (words[0].equals("server")) {
                servers.add(graph.addServer("s" + servers.size(), Curve.getFactory().createRateLatency(rate, second)));
                continue;
            }
            List<Server> path = new ArrayList<>();
            for (int word = 3; word < words.length; word++) {
                Server server = servers.get(Integer.parseInt(words[word]));
                if (!path.isEmpty() && turns.add(List.of(path.get(path.size() - 1), server))) {
                    graph.addTurn(path.get(path.size() - 1), server);
                }
                path.add(server);
            }
            flows.add(graph.addFlow("f" + flows.size(), Curve.getFactory().createTokenBucket(rate, second), path));
        }
    }

    double bound(String name, Flow flow) throws Exception {
        AnalysisConfig config = new AnalysisConfig();
        boolean fifo = name.equals("tfa") || name.equals("sfa");
        config.enforceMultiplexing(fifo ? MultiplexingEnforcement.GLOBAL_FIFO : MultiplexingEnforcement.GLOBAL_ARBITRARY);
        config.enforceMaxSC(MaxScEnforcement.GLOBALLY_OFF);
        config.enforceMaxScOutputRate(MaxScEnforcement.GLOBALLY_OFF);
        config.setArrivalBoundMethod(
            name.equals("pmoo") ? ArrivalBoundMethod.AGGR_PMOO
            : name.equals("tma") ? ArrivalBoundMethod.AGGR_TM
            : ArrivalBoundMethod.AGGR_PBOO_CONCATENATION);
        AbstractTandemAnalysis analysis =
            name.equals("tfa") ? new TotalFlowAnalysis(graph, config)
            : name.equals("pmoo") ? new PmooAnalysis(graph, config)
            : name.equals("tma") ? new TandemMatchingAnalysis(graph, config)
            : new SeparateFlowAnalysis(graph, config);
        analysis.performAnalysis(flow);
        Num bound = analysis.getDelayBound();
        String[] sides = bound.toString().split(" / ");
        if (sides.length == 2) {
            // doubleValue() gives infinity or 0 where only one side of a fraction is too large for a double.
            return new BigDecimal(sides[0]).divide(new BigDecimal(sides[1]), MathContext.DECIMAL128).doubleValue();
        }
        return bound.doubleValue();
    }

    void writeBounds(String file, String[] names) throws Exception {
        StringBuilder rows = new StringBuilder();
        for (String name : names) {
            ArrivalBoundDispatch.clearAllCaches();
            for (Flow flow : flows) {
                rows.append(bound(name, flow)).append(' ');
            }
            rows.append('\n');
        }
        Files.writeString(Paths.get(file + ".bounds"), rows);
    }

    void writePrograms(String file) throws Exception {
        for (int flow = 0; flow < flows.size(); flow++) {
            new UniqueLinearProgram(graph, flows.get(flow)).saveDelayLPv2(file + ".partial");
            Files.move(Paths.get(file + ".partial"), Paths.get(file + "." + flow + ".lp"));
        }
    }

    public static void main(String[] arguments) throws Exception {
        boolean programs = arguments[0].equals("ulp");
        // With doubles, DNC's bounds come out up to 0.7% too low. A linear program only copies its inputs.
        Calculator.getInstance().setNumBackend(programs ? NumBackend.REAL_DOUBLE_PRECISION : NumBackend.RATIONAL_BIGINTEGER);
        for (int file = 1; file < arguments.length; file++) {
            Driver driver = new Driver(arguments[file]);
            if (programs) {
                driver.writePrograms(arguments[file]);
            } else {
                driver.writeBounds(arguments[file], arguments[0].split(","));
            }
        }
    }
}
