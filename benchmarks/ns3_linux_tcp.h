// ns-3 3.37's TCP, mended where it departs from Linux and the RFCs in a way that short transfers feel.
// It reaches into private members, so compile it with -fno-access-control.
#pragma once

#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/point-to-point-module.h"

using namespace ns3;

class Dctcp : public TcpDctcp
{
  public:
    // As in Linux, a window is whole segments and at least two, and a loss halves it (RFC 8257, 3.5).
    uint32_t GetSsThresh(Ptr<const TcpSocketState> tcb, uint32_t inFlight) override
    {
        if (tcb->m_congState == TcpSocketState::CA_RECOVERY)
        {
            return Halved(tcb);
        }
        double segments = std::ceil(1.0 * TcpDctcp::GetSsThresh(tcb, inFlight) / tcb->m_segmentSize);
        return std::max(segments, 2.0) * tcb->m_segmentSize;
    }

    // `OpenSocket` echoes the marks. TcpDctcp would repeat an old acknowledgement, and delay the new one.
    void CwndEvent(Ptr<TcpSocketState> tcb, const TcpSocketState::TcpCAEvent_t event) override
    {
        if (event == TcpSocketState::CA_EVENT_LOSS)
        {
            tcb->m_ssThresh = Halved(tcb);
        }
        else if (event == TcpSocketState::CA_EVENT_ECN_NO_CE)
        {
            tcb->m_ecnState = TcpSocketState::ECN_IDLE;
        }
    }

  private:
    static uint32_t Halved(Ptr<const TcpSocketState> tcb)
    {
        return std::max(tcb->GetCwndInSegments() / 2, 2U) * tcb->m_segmentSize;
    }
};

// With the Reno-friendly region, in which Cubic spends all its time at these round trips. As in Linux, it
// only sets the pace of growth, and while the window stays the same that is reviewed every 1/32 s.
class Cubic : public TcpCubic
{
  public:
    void IncreaseWindow(Ptr<TcpSocketState> tcb, uint32_t segmentsAcked) override
    {
        if (tcb->m_cWnd < tcb->m_ssThresh)
        {
            TcpCubic::IncreaseWindow(tcb, segmentsAcked);
            return;
        }
        uint32_t window = tcb->GetCwndInSegments();
        bool isNewEpoch = m_epochStart == Time::Min();
        m_renoWindow = isNewEpoch ? window : m_renoWindow;
        m_renoWindow += 3 * (1 - m_beta) / (1 + m_beta) * segmentsAcked / window;
        if (isNewEpoch || window != m_reviewedWindow || Simulator::Now() > m_nextReview)
        {
            m_reviewedWindow = window;
            m_nextReview = Simulator::Now() + Seconds(1.0 / 32);
            m_segmentsPerStep = Update(tcb);
            if (int behind = int(m_renoWindow) - int(window); behind > 0)
            {
                m_segmentsPerStep = std::clamp(window / behind, 2U, m_segmentsPerStep);
            }
        }
        m_cWndCnt += segmentsAcked;
        if (m_cWndCnt >= m_segmentsPerStep)
        {
            tcb->m_cWnd += tcb->m_segmentSize;
            m_cWndCnt = (m_cWndCnt - m_segmentsPerStep) % m_segmentsPerStep;
        }
    }

    uint32_t GetSsThresh(Ptr<const TcpSocketState> tcb, uint32_t inFlight) override
    {
        m_cWndCnt = 0;
        return TcpCubic::GetSsThresh(tcb, inFlight);
    }

  private:
    double m_renoWindow = 0; // in segments
    uint32_t m_reviewedWindow = 0;
    uint32_t m_segmentsPerStep = 0;
    Time m_nextReview;
};

// One end of a transfer's connection. It opens and closes without a packet, so neither costs ns-3 any time.
class OpenSocket : public TcpSocketBase
{
  public:
    Callback<void> onAcknowledged; // of the last byte
    inline static Time lastDrop;   // in the whole network

    OpenSocket()
    {
        SetRecoveryAlgorithm(CreateObject<TcpPrrRecovery>());
    }

    void Open(Ptr<Node> node, Ipv4Address peer, uint16_t port, uint32_t bytes, Time roundTrip)
    {
        SetNode(node);
        SetTcp(node->GetObject<TcpL4Protocol>());
        SetRtt(CreateObject<RttMeanDeviation>());
        Bind(InetSocketAddress(node->GetObject<Ipv4>()->GetAddress(1, 0).GetLocal(), port));
        m_endPoint->SetPeer(peer, port);
        m_state = ESTABLISHED;
        m_opened = m_lastData = Simulator::Now();
        m_connected = true;
        SequenceNumber32 first(1);
        m_end = first + bytes;
        m_tcb->m_highTxMark = m_tcb->m_nextTxSequence = m_highRxAckMark = first;
        m_txBuffer->SetHeadSequence(first);
        m_tcb->m_rxBuffer->SetNextRxSequence(first);
        m_sndWindShift = m_rcvWindShift = CalculateWScale();
        m_rWnd = GetRcvBufSize();
        m_tcb->m_cWnd = GetInitialCwnd() * GetSegSize();
        m_tcb->m_ssThresh = GetInitialSSThresh();
        m_dataRetrCount = m_dataRetries;
        m_rtt->Measurement(roundTrip);
        m_rto = roundTrip + Max(m_clockGranularity, 4 * m_rtt->GetVariation());
        // Every packet is ECN-capable, since RED would drop any other where it marks.
        m_tcb->m_ecnMode = TcpSocketState::DctcpEcn;
        m_tcb->m_ecnState = TcpSocketState::ECN_IDLE;
    }

    void Forget()
    {
        DeallocateEndPoint();
    }

  protected:
    // With exact timing, 100 ns of cable decide which senders find a buffer full (Floyd and Jacobson, 1992).
    // So once a packet has been dropped, acknowledgements are late by up to a segment's time, at random.
    void DoForwardUp(Ptr<Packet> packet, const Address& from, const Address& to) override
    {
        static auto random = CreateObject<UniformRandomVariable>();
        if (m_txBuffer->Size() == 0 || lastDrop <= m_opened)
        {
            TcpSocketBase::DoForwardUp(packet, from, to);
            return;
        }
        auto device = StaticCast<PointToPointNetDevice>(m_node->GetDevice(1));
        Time late = random->GetValue() * device->m_bps.CalculateBytesTxTime(1502);
        m_lastAck = Max(m_lastAck, Simulator::Now() + late);
        Simulator::Schedule(m_lastAck - Simulator::Now(), &OpenSocket::TakeLateAck, Ptr<OpenSocket>(this), packet, from,
                            to);
    }

    // RFC 8257, 3.2: when the marks begin or end, the segment before and this one are acknowledged at once.
    // As in Linux, so is a segment that tells of a cut. So are one after a time-out's silence, and the last.
    void ReceivedData(Ptr<Packet> packet, const TcpHeader& header) override
    {
        bool isMarked = m_tcb->m_ecnState != TcpSocketState::ECN_IDLE;
        bool hasChanged = isMarked != m_wasMarked;
        if (hasChanged && m_delAckCount > 0)
        {
            SendEmptyPacket(m_wasMarked ? TcpHeader::ACK | TcpHeader::ECE : TcpHeader::ACK);
        }
        m_wasMarked = isMarked;
        bool isLast = header.GetSequenceNumber() + packet->GetSize() == m_end;
        bool isAfterSilence = Simulator::Now() - m_lastData > m_minRto;
        m_lastData = Simulator::Now();
        if (hasChanged || isLast || isAfterSilence || header.GetFlags() & TcpHeader::CWR)
        {
            m_delAckCount = m_delAckMaxCount;
        }
        TcpSocketBase::ReceivedData(packet, header);
        Recv(UINT32_MAX, 0);
    }

    // RFC 3168, 6.1.2: a mark brings no second cut while a loss is being repaired.
    void ReceivedAck(Ptr<Packet> packet, const TcpHeader& header) override
    {
        TcpHeader seen = header;
        if (m_tcb->m_congState >= TcpSocketState::CA_RECOVERY)
        {
            seen.SetFlags(header.GetFlags() & ~TcpHeader::ECE);
        }
        bool wasSending = m_txBuffer->Size() > 0;
        TcpSocketBase::ReceivedAck(packet, seen);
        if (wasSending && m_txBuffer->Size() == 0)
        {
            onAcknowledged();
        }
    }

    // ns-3 starts no recovery from a loss while it is cutting its window for a mark.
    void ProcessAck(const SequenceNumber32& ack, bool hasSack, uint32_t delivered,
                    const SequenceNumber32& oldHead) override
    {
        if (m_tcb->m_congState == TcpSocketState::CA_CWR && m_txBuffer->GetLost() > 0)
        {
            EnterRecovery(delivered);
        }
        TcpSocketBase::ProcessAck(ack, hasSack, delivered, oldHead);
    }

    // Time stamps count milliseconds, so the round trip is taken from the time of sending, as in Linux.
    void EstimateRtt(const TcpHeader& header) override
    {
        m_timestampEnabled = false;
        TcpSocketBase::EstimateRtt(header);
        m_timestampEnabled = true;
    }

  private:
    void TakeLateAck(Ptr<Packet> packet, Address from, Address to)
    {
        if (m_txBuffer->Size() > 0)
        {
            TcpSocketBase::DoForwardUp(packet, from, to);
        }
    }

    Time m_opened;
    Time m_lastData;
    Time m_lastAck;
    SequenceNumber32 m_end;
    bool m_wasMarked = false;
};
