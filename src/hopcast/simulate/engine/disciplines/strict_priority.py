"""Strict priority: each class has a FIFO queue. All tags are equal, so the first queue with a packet wins."""

from hopcast.simulate.engine.disciplines import fifo, queues

enqueue = fifo.enqueue
select = queues.select_lowest_tag
next_wake = queues.wake_when_free
