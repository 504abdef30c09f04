// Linux's repair of losses, in place of ns-3 3.37's.
#pragma once

#include "ns3_linux_tcp.h"

// RFC 6937 with its slow-start bound. ns-3's overflows once a window has 64 KiB, and seldom grows back.
class Prr : public TcpPrrRecovery
{
  public:
    void DoRecovery(Ptr<TcpSocketState> tcb, uint32_t delivered) override
    {
        m_prrDelivered += delivered;
        double segment = tcb->m_segmentSize;
        double room = double(tcb->m_ssThresh) - tcb->m_bytesInFlight;
        double allowed = std::min(room, std::max<double>(double(m_prrDelivered) - m_prrOut, delivered) + segment);
        if (room < 0)
        {
            allowed = segment * std::ceil(double(m_prrDelivered) * tcb->m_ssThresh / m_recoveryFlightSize / segment) -
                      m_prrOut;
        }
        tcb->m_cWnd = tcb->m_bytesInFlight + uint32_t(std::max(allowed, m_prrOut ? 0 : segment));
    }
};

// RACK (RFC 8985, section 6), without tail-loss probes. ns-3 leaves a lost retransmission to the time-out.
class RackSocket : public OpenSocket
{
  public:
    RackSocket()
    {
        SetRecoveryAlgorithm(CreateObject<Prr>());
    }

    ~RackSocket() override
    {
        m_reorderEvent.Cancel();
    }

  protected:
    void ReceivedAck(Ptr<Packet> packet, const TcpHeader& header) override
    {
        for (const TcpTxItem* item : m_txBuffer->m_sentList)
        {
            if (item->m_startSeq >= header.GetAckNumber())
            {
                break;
            }
            NoteArrival(item);
        }
        OpenSocket::ReceivedAck(packet, header);
    }

    void ProcessAck(const SequenceNumber32& ack, bool, uint32_t delivered, const SequenceNumber32& oldHead) override
    {
        DetectLosses();
        m_tcb->m_lastAckedSeq = ack;
        uint32_t segments = (delivered + GetSegSize() - 1) / GetSegSize();
        if (segments > 0)
        {
            m_congestionControl->PktsAcked(m_tcb, segments, m_tcb->m_lastRtt);
        }
        // RFC 6298, 5.3: new data restart the timer. In a recovery ns-3 restarts it only once.
        if (ack > oldHead)
        {
            NewAck(ack, true);
        }
        if (IsRepairing() && ack >= m_recover)
        {
            m_tcb->m_cWnd = m_tcb->m_congState == TcpSocketState::CA_RECOVERY ? m_tcb->m_ssThresh : m_tcb->m_cWnd;
            m_tcb->m_congState = TcpSocketState::CA_OPEN;
        }
        if (!IsRepairing() && m_txBuffer->GetLost() > 0)
        {
            Repair(delivered);
        }
        else if (m_tcb->m_congState == TcpSocketState::CA_CWR || m_tcb->m_congState == TcpSocketState::CA_RECOVERY)
        {
            bool hasJustCut = m_recover != m_countedCut; // EnterCwr has counted this acknowledgement
            m_recoveryOps->DoRecovery(m_tcb, hasJustCut ? 0 : delivered);
        }
        else if (ack > oldHead)
        {
            // Also at the end of a time-out. There ns-3 may stay at one segment for each time-out, for good.
            m_congestionControl->IncreaseWindow(m_tcb, segments);
        }
        m_countedCut = m_recover;
    }

    // With nothing lost and nothing new to send, ns-3 would repeat all segments that are still in flight.
    uint32_t AvailableWindow() const override
    {
        SequenceNumber32 next, nextHigh;
        bool hasNone = IsRepairing() && !m_txBuffer->NextSeg(&next, &nextHigh, false);
        return hasNone ? 0 : OpenSocket::AvailableWindow();
    }

  private:
    using Sending = std::pair<Time, SequenceNumber32>;

    bool IsRepairing() const
    {
        return m_tcb->m_congState >= TcpSocketState::CA_RECOVERY;
    }

    void NoteArrival(const TcpTxItem* item)
    {
        Sending sending(item->m_lastSent, item->m_startSeq);
        Time roundTrip = Simulator::Now() - item->m_lastSent;
        bool wasOriginal = item->m_retrans && roundTrip < m_leastRoundTrip;
        if (!wasOriginal && m_latestArrived < sending)
        {
            m_latestArrived = sending;
            m_latestRoundTrip = roundTrip;
            m_leastRoundTrip = item->m_retrans ? m_leastRoundTrip : Min(m_leastRoundTrip, roundTrip);
        }
    }

    void DetectLosses()
    {
        m_reorderEvent.Cancel();
        if (!IsRepairing() && m_txBuffer->GetSacked() == 0)
        {
            return;
        }
        for (const TcpTxItem* item : m_txBuffer->m_sentList)
        {
            if (item->m_sacked)
            {
                NoteArrival(item);
            }
        }
        bool isSure = IsRepairing() || m_txBuffer->GetSacked() >= 3 * GetSegSize();
        Time patience = m_latestRoundTrip + (isSure ? Time(0) : m_leastRoundTrip / 4);
        Time wait(0);
        for (TcpTxItem* item : m_txBuffer->m_sentList)
        {
            if (!item->m_sacked && Sending(item->m_lastSent, item->m_startSeq) < m_latestArrived)
            {
                Time left = item->m_lastSent + patience - Simulator::Now();
                wait = Max(wait, left);
                if (!left.IsStrictlyPositive())
                {
                    Lose(item);
                }
            }
        }
        if (wait.IsStrictlyPositive())
        {
            m_reorderEvent = Simulator::Schedule(wait, &RackSocket::EndReorderWindow, this);
        }
        BytesInFlight(); // brings m_tcb up to date
    }

    void Lose(TcpTxItem* item)
    {
        m_txBuffer->m_retrans -= item->m_retrans ? item->GetSeqSize() : 0;
        m_txBuffer->m_lostOut += item->m_lost ? 0 : item->GetSeqSize();
        item->m_retrans = false;
        item->m_lost = true;
    }

    void EndReorderWindow()
    {
        DetectLosses();
        if (!IsRepairing() && m_txBuffer->GetLost() > 0)
        {
            Repair(0);
        }
        SendPendingData(true);
    }

    // As EnterRecovery, but the window alone decides what is sent. One window of data brings one cut.
    void Repair(uint32_t delivered)
    {
        if (m_tcb->m_congState == TcpSocketState::CA_CWR)
        {
            m_tcb->m_cWnd = StaticCast<Prr>(m_recoveryOps)->m_recoveryFlightSize;
        }
        m_countedCut = m_recover = m_tcb->m_highTxMark;
        m_tcb->m_congState = TcpSocketState::CA_RECOVERY;
        m_tcb->m_ssThresh = m_congestionControl->GetSsThresh(m_tcb, BytesInFlight());
        m_recoveryOps->EnterRecovery(m_tcb, 0, m_tcb->m_cWnd, delivered);
        m_retxEvent.Cancel();
        m_retxEvent = Simulator::Schedule(m_rto, &RackSocket::ReTxTimeout, this);
    }

    Sending m_latestArrived;
    Time m_latestRoundTrip;
    Time m_leastRoundTrip = Time::Max();
    SequenceNumber32 m_countedCut;
    EventId m_reorderEvent;
};
