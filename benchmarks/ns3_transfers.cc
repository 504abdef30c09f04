// One case of `against_ns3.py --transfers` in ns-3. It reads these lines, in SI units:
//   tcp      CONGESTION_CONTROL MIN_RTO KEEPS_OWN_RECOVERY
//   link     FROM TO RATE DELAY BUFFER_PACKETS MARK_ABOVE_PACKETS (0 without ECN)
//   transfer START PAYLOAD_BYTES NODES NODE...
// Nodes are numbers. It prints the CPU time of the simulation alone, then each transfer's completion time.
#include <ctime>
#include <iostream>
#include <map>
#include <numeric>
#include <vector>

#include "ns3/network-module.h"
#include "ns3/traffic-control-module.h"
#include "ns3_linux_recovery.h"

struct Transfer
{
    Time start;
    uint32_t bytes;
    std::vector<uint32_t> path;
    Ptr<OpenSocket> sender, receiver;
    Time completion;
};

static bool isDctcp, keepsOwnRecovery;
static Time longestDelay;
static NodeContainer nodes;
static std::vector<Ipv4Address> addresses;
static std::vector<Transfer> transfers; // both ports of each are its index + 1
static std::vector<size_t> byStart;

// A packet follows the path of its transfer, there or back. That takes less time than ns-3's own routing.
class PathRouting : public Ipv4RoutingProtocol
{
  public:
    uint32_t node;
    std::map<uint32_t, Ptr<Ipv4Route>> routes; // by neighbour

    Ptr<Ipv4Route> RouteOutput(Ptr<Packet> packet, const Ipv4Header& header, Ptr<NetDevice>,
                               Socket::SocketErrno&) override
    {
        return Onward(packet, header);
    }

    bool RouteInput(Ptr<const Packet> packet, const Ipv4Header& header, Ptr<const NetDevice>,
                    UnicastForwardCallback forward, MulticastForwardCallback, LocalDeliverCallback deliver,
                    ErrorCallback) override
    {
        if (header.GetDestination() == addresses[node])
        {
            deliver(packet, header, 1);
        }
        else
        {
            forward(Onward(packet, header), packet, header);
        }
        return true;
    }

    void NotifyInterfaceUp(uint32_t) override {}
    void NotifyInterfaceDown(uint32_t) override {}
    void NotifyAddAddress(uint32_t, Ipv4InterfaceAddress) override {}
    void NotifyRemoveAddress(uint32_t, Ipv4InterfaceAddress) override {}
    void SetIpv4(Ptr<Ipv4>) override {}
    void PrintRoutingTable(Ptr<OutputStreamWrapper>, Time::Unit) const override {}

  private:
    Ptr<Ipv4Route> Onward(Ptr<const Packet> packet, const Ipv4Header& header)
    {
        uint8_t port[2];
        packet->CopyData(port, 2);
        const auto& path = transfers[256 * port[0] + port[1] - 1].path;
        auto here = std::find(path.begin(), path.end(), node);
        return routes[header.GetDestination() == addresses[path.back()] ? here[1] : here[-1]];
    }
};

static Ptr<Node> NodeNumbered(uint32_t number)
{
    while (nodes.GetN() <= number)
    {
        auto routing = CreateObject<PathRouting>();
        routing->node = nodes.GetN();
        nodes.Create(1);
        InternetStackHelper stack;
        stack.SetIpv6StackInstall(false);
        stack.Install(nodes.Get(routing->node));
        nodes.Get(routing->node)->GetObject<Ipv4>()->SetRoutingProtocol(routing);
        addresses.emplace_back();
    }
    return nodes.Get(number);
}

static void AddRoute(uint32_t from, uint32_t to, Ptr<NetDevice> device, Ipv4Address gateway)
{
    Ptr<Ipv4> ip = nodes.Get(from)->GetObject<Ipv4>();
    addresses[from] = ip->GetAddress(1, 0).GetLocal();
    auto route = Create<Ipv4Route>();
    route->SetOutputDevice(device);
    route->SetGateway(gateway);
    DynamicCast<PathRouting>(ip->GetRoutingProtocol())->routes[to] = route;
}

static QueueSizeValue Packets(uint32_t count)
{
    return QueueSize(QueueSizeUnit::PACKETS, count);
}

template <typename Item>
static void NoteDrop(Ptr<const Item>)
{
    OpenSocket::lastDrop = Simulator::Now();
}

// The buffer and the threshold count the packet being sent. RED sees neither that nor the one in the device.
static void AddLink(Ipv4AddressHelper& networks)
{
    uint32_t from, to, buffer, markAbove;
    double rate, delay;
    std::cin >> from >> to >> rate >> delay >> buffer >> markAbove;
    longestDelay = Max(longestDelay, Seconds(delay));
    PointToPointHelper cable;
    cable.SetDeviceAttribute("DataRate", DataRateValue(DataRate(rate)));
    cable.SetChannelAttribute("Delay", TimeValue(Seconds(delay)));
    cable.SetQueue("ns3::DropTailQueue", "MaxSize", Packets(markAbove ? 1 : buffer - 1));
    if (!markAbove)
    {
        cable.DisableFlowControl(); // so it gets no queueing discipline
    }
    NetDeviceContainer devices = cable.Install(NodeNumbered(from), NodeNumbered(to));
    if (markAbove)
    {
        TrafficControlHelper red;
        red.SetRootQueueDisc("ns3::RedQueueDisc", "MaxSize", Packets(buffer - 2), "QW", DoubleValue(1), "MinTh",
                             DoubleValue(markAbove - 1), "MaxTh", DoubleValue(markAbove - 1), "UseEcn",
                             BooleanValue(true), "UseHardDrop", BooleanValue(false), "Gentle", BooleanValue(false));
        red.Install(devices);
    }
    Ipv4InterfaceContainer ends = networks.Assign(devices);
    networks.NewNetwork();
    AddRoute(from, to, devices.Get(0), ends.GetAddress(1));
    AddRoute(to, from, devices.Get(1), ends.GetAddress(0));
}

static void AddTransfer()
{
    Transfer& transfer = transfers.emplace_back();
    NS_ABORT_MSG_IF(transfers.size() > UINT16_MAX, "each transfer needs a port of its own");
    double start;
    size_t length;
    std::cin >> start >> transfer.bytes >> length;
    transfer.start = Seconds(start);
    transfer.path.resize(length);
    for (uint32_t& node : transfer.path)
    {
        std::cin >> node;
    }
}

static void SetUpTcp()
{
    std::string control;
    double minRto;
    std::cin >> control >> minRto >> keepsOwnRecovery;
    isDctcp = control == "dctcp";
    Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(1448));
    Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(1 << 24));
    Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(1 << 24));
    Config::SetDefault("ns3::TcpSocket::DelAckTimeout", TimeValue(MilliSeconds(40)));
    Config::SetDefault("ns3::TcpSocket::DataRetries", UintegerValue(15));
    // As in Linux, a time-out lies at least this far beyond the round trip.
    Config::SetDefault("ns3::TcpSocketBase::MinRto", TimeValue(Seconds(minRto)));
    Config::SetDefault("ns3::TcpSocketBase::ClockGranularity", TimeValue(Seconds(minRto)));
    // HyStart goes by the delay alone, as in RFC 9406, and not by trains of acknowledgements.
    Config::SetDefault("ns3::TcpCubic::HyStartDetect", IntegerValue(2));
}

static Ptr<OpenSocket> OpenEnd(size_t index, uint32_t node, uint32_t peer)
{
    const Transfer& transfer = transfers[index];
    Ptr<OpenSocket> socket =
        keepsOwnRecovery ? CreateObject<OpenSocket>() : Ptr<OpenSocket>(CreateObject<RackSocket>());
    if (isDctcp)
    {
        socket->SetCongestionControlAlgorithm(CreateObject<Dctcp>());
    }
    else
    {
        socket->SetCongestionControlAlgorithm(CreateObject<Cubic>());
    }
    Time roundTrip = 2 * (transfer.path.size() - 1) * longestDelay;
    socket->Open(nodes.Get(node), addresses[peer], index + 1, transfer.bytes, roundTrip);
    return socket;
}

static void Close(size_t index)
{
    Transfer& transfer = transfers[index];
    transfer.sender->Forget();
    transfer.receiver->Forget();
    transfer.sender = transfer.receiver = nullptr;
}

static void Finish(size_t index)
{
    transfers[index].completion = Simulator::Now() - transfers[index].start;
    Simulator::ScheduleNow(&Close, index);
}

// Each start schedules the next, which keeps the queue of events short.
static void Start(size_t rank)
{
    size_t index = byStart[rank];
    Transfer& transfer = transfers[index];
    transfer.receiver = OpenEnd(index, transfer.path.back(), transfer.path.front());
    transfer.sender = OpenEnd(index, transfer.path.front(), transfer.path.back());
    transfer.sender->onAcknowledged = MakeBoundCallback(&Finish, index);
    transfer.sender->Send(Create<Packet>(transfer.bytes), 0);
    if (rank + 1 < byStart.size())
    {
        Simulator::Schedule(transfers[byStart[rank + 1]].start - Simulator::Now(), &Start, rank + 1);
    }
}

int main()
{
    Time::SetResolution(Time::PS);
    Ipv4AddressHelper networks("10.0.0.0", "255.255.255.0");
    for (std::string word; std::cin >> word;)
    {
        word == "tcp" ? SetUpTcp() : word == "link" ? AddLink(networks) : AddTransfer();
    }
    Config::ConnectWithoutContextFailSafe("/NodeList/*/DeviceList/*/TxQueue/Drop", MakeCallback(&NoteDrop<Packet>));
    Config::ConnectWithoutContextFailSafe("/NodeList/*/$ns3::TrafficControlLayer/RootQueueDiscList/*/Drop",
                                          MakeCallback(&NoteDrop<QueueDiscItem>));
    byStart.resize(transfers.size());
    std::iota(byStart.begin(), byStart.end(), 0);
    std::sort(byStart.begin(), byStart.end(),
              [](size_t a, size_t b) { return transfers[a].start < transfers[b].start; });
    Simulator::Schedule(transfers[byStart[0]].start, &Start, 0);
    std::clock_t before = std::clock();
    Simulator::Run();
    std::cout.precision(10);
    std::cout << double(std::clock() - before) / CLOCKS_PER_SEC << "\n";
    for (const Transfer& transfer : transfers)
    {
        NS_ABORT_MSG_IF(transfer.completion.IsZero(), "a transfer did not finish");
        std::cout << transfer.completion.GetSeconds() << "\n";
    }
    Simulator::Destroy();
}
