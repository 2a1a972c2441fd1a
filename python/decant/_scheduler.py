"""The thread that steps a context. The library decides what each step holds; this brings it jobs, and takes their
events to their listeners."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from ctypes import c_size_t
from functools import partial

from decant._job import Event, Job
from decant._native import DecantError, Handle, checked, number

# Each step flushes the processor's caches, so to wake a listener takes most of a millisecond from the threads that
# compute. Events of quick steps therefore go together, at a rate that still looks smooth.
DELIVERY_SECONDS = 0.04

Deliveries = list[tuple[Job, list[Event]]]


class _StepThread(threading.Thread):
    pass


def _is_program_ending() -> bool:
    """Python waits for our threads before it exits, so they must notice when no other is left to read an answer."""
    if threading.main_thread().is_alive():
        return False
    others = (thread for thread in threading.enumerate() if not isinstance(thread, _StepThread))
    return not any(thread.is_alive() and not thread.daemon for thread in others)


def _deliver(deliveries: Deliveries) -> None:
    for job, events in deliveries:
        job.tell(events)


class Scheduler:
    """Any thread may call it. Its own thread lasts only while there are jobs."""

    def __init__(self, context: Handle, parallel: int) -> None:
        self.context = context
        self.parallel = parallel
        self.cache_bytes = 0  # at the last delivery
        # Runs what hands events to their listeners. An event loop replaces it, and so is woken once for all jobs.
        self.dispatch: Callable[[Callable[[], None]], object] = lambda deliver: deliver()
        self._process = os.getpid()
        self._lock = threading.Lock()  # over the next three
        self._waiting: deque[Job] = deque()  # as each of the library's requests holds room for logits
        self._thread: _StepThread | None = None
        self._is_closed = False
        self._running: list[Job] = []
        self._next_delivery = 0.0

    @property
    def running_count(self) -> int:
        return len(self._running)

    @property
    def waiting_count(self) -> int:
        return len(self._waiting)

    def check_process(self) -> None:
        if os.getpid() != self._process:
            raise DecantError(
                "this process was forked while the model was open, and only its parent can run it; load it in each "
                "process that needs it, with none open at the fork, or use the start method spawn"
            )

    def add(self, jobs: Iterable[Job]) -> None:
        """Each job's listener then gets its events, up to a last one."""
        self.check_process()
        with self._lock:
            if self._is_closed:
                raise ValueError("the chat is closed")
            if not self._thread:
                thread = _StepThread(target=self._run, name="decant", daemon=False)
                thread.start()
                self._thread = thread
            self._waiting.extend(jobs)

    def close(self) -> None:
        """Cancels all jobs, and waits for that."""
        if os.getpid() != self._process:
            return
        with self._lock:
            self._is_closed = True
            thread = self._thread
        if thread:
            thread.join()
        self.context.close()

    # ---- On its own thread ----

    def _run(self) -> None:
        while self._has_jobs():
            ended = self._take_cancelled()
            ended += self._admit()
            if self._running and not ended:
                ended = self._step_until_delivery()
            self.cache_bytes = number("context_cache_used", c_size_t, self.context)
            self._send_events([*self._running, *ended])

    def _has_jobs(self) -> bool:
        with self._lock:
            if not self._waiting and not self._running:
                self._thread = None
            return self._thread is not None

    def _take_cancelled(self) -> list[Job]:
        ends_all = self._is_closed or _is_program_ending()
        with self._lock:
            cancelled = [job for job in (*self._running, *self._waiting) if ends_all or job.is_cancelled]
            if cancelled:
                gone = set(cancelled)
                self._waiting = deque(job for job in self._waiting if job not in gone)
        return self._end(cancelled)

    def _admit(self) -> list[Job]:
        """Gives those that the library refused."""
        refused = []
        while self._waiting and len(self._running) < self.parallel:
            job = self._waiting[0]
            try:
                job.submit(self.context)
                self._running.append(job)
            except Exception as error:
                refused += self._end([job], error)
            with self._lock:
                self._waiting.popleft()
        return refused

    def _step_until_delivery(self) -> list[Job]:
        """Gives those that it finished, which are delivered at once. So is all before a new job's prompt is read."""
        while True:
            ended = self._step()
            can_admit = self._waiting and len(self._running) < self.parallel
            if ended or can_admit or time.monotonic() >= self._next_delivery:
                return ended

    def _step(self) -> list[Job]:
        try:
            checked("context_step", self.context)
        except DecantError as error:
            return self._end(self._running, error)
        if number("context_pending", c_size_t, self.context) == len(self._running):
            return []
        return self._end([job for job in self._running if job.is_done()])

    def _end(self, jobs: list[Job], failure: Exception | None = None) -> list[Job]:
        for job in jobs:
            job.end(failure)
        self._running = [job for job in self._running if job not in jobs]
        return jobs

    def _send_events(self, jobs: list[Job]) -> None:
        deliveries = [(job, job.events) for job in jobs if job.events]
        for job, _ in deliveries:
            job.events = []
        if deliveries:
            self._next_delivery = time.monotonic() + DELIVERY_SECONDS
            self.dispatch(partial(_deliver, deliveries))
