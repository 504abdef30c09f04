// One case of against_ns3.py in ns-3. It reads these lines, in SI units:
//   run  WARM_UP DURATION CONGESTION_CONTROL
//   link FROM TO RATE DELAY BUFFER_PACKETS IS_FQ_CODEL
//   tcp  FROM TO
//   probe FROM TO PACKETS_PER_S PAYLOAD_BYTES
// It prints the transfers' summed goodput, then the latency of each probe packet that arrived.
#include <iostream>
#include <map>
#include <vector>

#include "ns3/applications-module.h"
#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/network-module.h"
#include "ns3/point-to-point-module.h"
#include "ns3/traffic-control-module.h"

using namespace ns3;

static double warmUp, duration;
static std::vector<double> latencies;
static std::vector<Ptr<PacketSink>> sinks;
static std::map<std::string, Ptr<Node>> nodes;

static Ptr<Node> NodeNamed(const std::string& name)
{
    if (!nodes.count(name))
    {
        nodes[name] = CreateObject<Node>();
        InternetStackHelper().Install(nodes[name]);
    }
    return nodes[name];
}

static Ipv4Address AddressOf(const std::string& name)
{
    return NodeNamed(name)->GetObject<Ipv4>()->GetAddress(1, 0).GetLocal();
}

static void SendProbe(Ptr<Socket> socket, Ptr<ExponentialRandomVariable> gaps, uint32_t bytes)
{
    SeqTsHeader stamp;
    Ptr<Packet> packet = Create<Packet>(bytes - stamp.GetSerializedSize());
    packet->AddHeader(stamp);
    socket->Send(packet);
    Simulator::Schedule(Seconds(gaps->GetValue()), &SendProbe, socket, gaps, bytes);
}

static void ReceiveProbe(Ptr<Socket> socket)
{
    SeqTsHeader stamp;
    socket->Recv()->RemoveHeader(stamp);
    if (Simulator::Now().GetSeconds() > warmUp)
    {
        latencies.push_back((Simulator::Now() - stamp.GetTs()).GetSeconds());
    }
}

static double ReceivedBits()
{
    double bits = 0;
    for (auto sink : sinks)
    {
        bits += 8.0 * sink->GetTotalRx();
    }
    return bits;
}

static void AddLink(Ipv4AddressHelper& addresses)
{
    std::string from, to;
    double rate, delay;
    uint32_t buffer, isFqCodel;
    std::cin >> from >> to >> rate >> delay >> buffer >> isFqCodel;
    PointToPointHelper cable;
    cable.SetDeviceAttribute("DataRate", DataRateValue(DataRate(rate)));
    cable.SetChannelAttribute("Delay", TimeValue(Seconds(delay)));
    // The device's queue does not hold the packet being sent. Below a queueing discipline it needs one place.
    QueueSize places(QueueSizeUnit::PACKETS, isFqCodel ? 1 : buffer - 1);
    cable.SetQueue("ns3::DropTailQueue", "MaxSize", QueueSizeValue(places));
    NetDeviceContainer devices = cable.Install(NodeNamed(from), NodeNamed(to));
    TrafficControlHelper disciplines;
    if (isFqCodel)
    {
        QueueSize limit(QueueSizeUnit::PACKETS, buffer);
        disciplines.SetRootQueueDisc("ns3::FqCoDelQueueDisc", "MaxSize", QueueSizeValue(limit));
        disciplines.Install(devices);
    }
    addresses.Assign(devices);
    addresses.NewNetwork();
    if (!isFqCodel)
    {
        disciplines.Uninstall(devices); // Assign has put FQ-CoDel there
    }
}

static void AddTransfer()
{
    std::string from, to;
    std::cin >> from >> to;
    uint16_t port = 5000 + sinks.size();
    PacketSinkHelper sink("ns3::TcpSocketFactory", InetSocketAddress(Ipv4Address::GetAny(), port));
    sinks.push_back(DynamicCast<PacketSink>(sink.Install(NodeNamed(to)).Get(0)));
    BulkSendHelper source("ns3::TcpSocketFactory", InetSocketAddress(AddressOf(to), port));
    source.SetAttribute("SendSize", UintegerValue(100 * 1448));
    source.Install(NodeNamed(from)).Start(Seconds(CreateObject<UniformRandomVariable>()->GetValue(0, warmUp / 4)));
}

static void AddProbe()
{
    std::string from, to;
    double packetsPerSecond;
    uint32_t bytes;
    std::cin >> from >> to >> packetsPerSecond >> bytes;
    Ptr<Socket> sink = Socket::CreateSocket(NodeNamed(to), UdpSocketFactory::GetTypeId());
    sink->Bind(InetSocketAddress(Ipv4Address::GetAny(), 9));
    sink->SetRecvCallback(MakeCallback(&ReceiveProbe));
    Ptr<Socket> source = Socket::CreateSocket(NodeNamed(from), UdpSocketFactory::GetTypeId());
    source->Connect(InetSocketAddress(AddressOf(to), 9));
    auto gaps = CreateObject<ExponentialRandomVariable>();
    gaps->SetAttribute("Mean", DoubleValue(1 / packetsPerSecond));
    Simulator::Schedule(Seconds(0.001), &SendProbe, source, gaps, bytes);
}

static void SetUpTcp()
{
    std::string control;
    std::cin >> warmUp >> duration >> control;
    TypeId kind = control == "reno" ? TcpLinuxReno::GetTypeId() : TcpCubic::GetTypeId();
    Config::SetDefault("ns3::TcpL4Protocol::SocketType", TypeIdValue(kind));
    Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(1448));
    Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(1 << 24));
    Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(1 << 24));
    Config::SetDefault("ns3::TcpSocket::DelAckTimeout", TimeValue(MilliSeconds(40)));
    // As in Linux, a time-out lies at least 200 ms beyond the round trip.
    Config::SetDefault("ns3::TcpSocketBase::MinRto", TimeValue(MilliSeconds(200)));
    Config::SetDefault("ns3::TcpSocketBase::ClockGranularity", TimeValue(MilliSeconds(200)));
}

int main()
{
    Ipv4AddressHelper addresses("10.0.0.0", "255.255.255.0");
    for (std::string word; std::cin >> word;)
    {
        word == "run" ? SetUpTcp() : word == "link" ? AddLink(addresses) : word == "tcp" ? AddTransfer() : AddProbe();
    }
    Ipv4GlobalRoutingHelper::PopulateRoutingTables();
    Simulator::Stop(Seconds(warmUp));
    Simulator::Run();
    double before = ReceivedBits();
    Simulator::Stop(Seconds(duration));
    Simulator::Run();
    std::cout.precision(10);
    std::cout << (ReceivedBits() - before) / duration << "\n";
    for (double latency : latencies)
    {
        std::cout << latency << "\n";
    }
}
