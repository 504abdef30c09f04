"""Strict priority: each class has a FIFO queue. All tags are equal, so the first queue with a packet wins."""

from hopcast.network.schedulers import fifo
from hopcast.network.schedulers.scheduler import Discipline, WorkConserving


class StrictPriority(WorkConserving):
    name = "sp"
    discipline = Discipline(fifo.enqueue, is_usual=True)
    has_classes = True
    has_priorities = True
    takes_idle_slopes = True
