"""Asking judges for the verdicts that some runs still lack. No system under test is called."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from wardround.core.contracts import Attempt, Provider
from wardround.core.errors import CallFailed, WardroundError
from wardround.core.judging import Judge
from wardround.core.messages import Message, Reply, without_inline_reasoning
from wardround.core.records import canonical, derive_seed, digest
from wardround.core.run import Pacing, Run
from wardround.grading.open.judging import SHARED
from wardround.grading.open.replies import Votes
from wardround.rollout.budget import Budget
from wardround.rollout.caller import Caller
from wardround.rollout.workers.pool import WorkerPool
from wardround.runner.clusters import grader_for
from wardround.runner.job import Progress, cause_of
from wardround.runner.scored import ScoredEpisode, read_scored
from wardround.runner.verdicts import grader_id, verdicts_for
from wardround.store.database import pages
from wardround.store.judge_calls import JudgeRequestKey
from wardround.store.store import Store
from wardround.store.writer import Writer

ReadVotes = Callable[[str], Votes | None]
StoredReplies = dict[JudgeRequestKey, list[Reply]]
_Task = tuple[Run, ScoredEpisode, StoredReplies]
_MOST_NEVER_READ = 200
_CASES_AT_ONCE = 100
_QUOTED_CHARACTERS = 500


class _JudgeCaller(NamedTuple):
    identity: str
    provider: Provider
    caller: Caller


class JudgeJob:
    """Judges several runs with one panel, so that they share its rate limits and loaded weights."""

    exclusive = False

    def __init__(
        self,
        store: Store,
        runs: Sequence[Run],
        providers: Sequence[Provider],
        pacing: Pacing,
        budget: Budget,
        writer: Writer,
        pool: WorkerPool | None,
    ) -> None:
        self._pool = pool
        self.run_ids = [run.plan.id for run in runs]
        self.cause: str | None = None
        self._store, self._runs, self._writer, self._pacing = store, runs, writer, pacing
        self._budget = budget
        self._judge_callers = list(map(self._caller_for, runs[0].grading.judges, providers))
        self._is_local = any(provider.exclusive for provider in providers)
        self._processor = asyncio.Lock()
        self._being_asked = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._done = self._ungraded = self._read = self._unread = 0
        self._spent_usd: float | None = None

    @property
    def progress(self) -> Progress:
        total = sum(run.plan.episodes for run in self._runs)
        return Progress("judging", self._done, total, self._ungraded, self._spent_usd)

    def stop(self, cause: str) -> None:
        self.cause = self.cause or cause
        for judge in self._judge_callers:
            judge.caller.stop(cause)

    async def fill(self) -> None:
        try:
            owed = self._owed()
            if self.cause or (first := next(owed, None)) is None:
                return
            for judge in self._judge_callers:
                await judge.provider.open(self._store.sets.sendable_media)
            async with asyncio.TaskGroup() as workers:
                workers.create_task(self._work(owed, first))
                for _ in range(0 if self._is_local else self._pacing.concurrency - 1):
                    workers.create_task(self._work(owed))
        except Exception as error:
            self.stop(cause_of(error))
        finally:
            for judge in self._judge_callers:
                await judge.provider.close()

    def _caller_for(self, judge: Judge, provider: Provider) -> _JudgeCaller:
        budget = self._budget if provider.billed else Budget(None)
        caller = Caller(provider.system, self._pacing, budget, name=judge.identity)
        for run in self._runs:
            spent = self._store.judge_calls.spending(run.plan.id, [judge.identity])
            if spent.dearest_usd is not None:
                budget.expect(judge.identity, spent.dearest_usd)
        return _JudgeCaller(judge.identity, provider, caller)

    def _owed(self) -> Iterator[_Task]:
        for run in self._runs:
            for page in pages(read_scored(self._store, run), _CASES_AT_ONCE):
                owed = [each for repeats in page for each in repeats if each.is_owed_verdicts]
                self._done += sum(map(len, page)) - len(owed)
                positions = [each.slot.position for each in owed]
                earlier = self._store.judge_calls.read(run.plan.id, positions) if owed else {}
                yield from ((run, each, earlier) for each in owed)

    async def _work(self, owed: Iterator[_Task], task: _Task | None = None) -> None:
        try:
            while not self.cause and (task := task or next(owed, None)):
                await self._judge(*task)
                task = None
        except Exception as error:  # The other workers' calls are paid for, so let those land.
            self.stop(cause_of(error))

    async def _judge(self, run: Run, scored: ScoredEpisode, earlier: StoredReplies) -> None:
        grader = grader_for(self._pool, run.grading, partial(self._ask, run, scored, earlier))
        verdicts = await verdicts_for(
            grader, run.grading.protocol, scored.case.id, scored.episode, scored.key
        )
        self._done += 1
        self._ungraded += not verdicts or any(e.value is None and e.is_pending for e in verdicts)
        if verdicts and scored.graded:
            # No need to wait for these rows: the stored calls rebuild them for free.
            grading = grader_id(run.grading)
            self._store.keys.add_verdicts(self._writer.pending, scored.graded, grading, verdicts)

    async def _ask(
        self,
        run: Run,
        scored: ScoredEpisode,
        earlier: StoredReplies,
        about: str,
        messages: Sequence[Message],
        read: ReadVotes,
    ) -> list[Votes | str]:
        sent, answers = digest(canonical([about, messages])), []
        for judge in self._judge_callers:
            asked = digest((judge.identity + sent).encode())
            request = JudgeRequestKey(run.plan.id, *scored.slot, asked)
            try:
                own = earlier.setdefault(request, [])
                async with self._being_asked[asked] if about == SHARED else nullcontext():
                    if about == SHARED and not own:
                        own += self._store.judge_calls.of_any_run(asked)
                    answers.append(await self._ask_one(judge, request, own, messages, read))
            except WardroundError as failure:
                if not isinstance(failure, CallFailed) or judge.caller.cause:
                    label = judge.provider.system.label
                    self.stop(f"The judge {label}: {judge.caller.cause or failure}")
                answers.append(f"No reply from the judge. {failure}")
        return answers

    async def _ask_one(
        self,
        judge: _JudgeCaller,
        request: JudgeRequestKey,
        earlier: list[Reply],
        messages: Sequence[Message],
        read: ReadVotes,
    ) -> Votes | str:
        """Get one judge's votes. An unreadable reply is stored, but never prevents a retry."""
        for reply in earlier:
            if votes := read(reply.text):
                self._read += 1
                return votes
        if prompt := judge.provider.system.system_prompt:
            messages = [Message("system", (prompt,)), *messages]
        model = judge.provider.model_for(Attempt("", request.repeat, {}))
        for attempt in range(len(earlier), len(earlier) + 1 + self._pacing.retries):
            async with self._processor if judge.provider.exclusive else nullcontext():
                seed = derive_seed(request.request, attempt)
                reply = await judge.caller.call(model, messages, (), seed)
            reply = without_inline_reasoning(reply)
            calls = self._store.judge_calls
            calls.add(self._writer.pending, request, attempt, judge.identity, reply)
            earlier.append(reply)  # Reused by the next try if this grading worker is lost.
            await self._writer.commit()
            if reply.cost_usd is not None:
                self._spent_usd = (self._spent_usd or 0.0) + reply.cost_usd
            if votes := read(reply.text):
                self._read += 1
                return votes
            self._unread += 1
            if not self._read and self._unread >= _MOST_NEVER_READ:
                self.stop("No reply of the judge holds a verdict. Check its model and its prompt.")
            if reply.stop != "finished":
                break
        how = "" if reply.stop == "finished" else f" ({reply.stop})"
        return f"The judge's reply is unreadable{how}: {reply.text[:_QUOTED_CHARACTERS]}"
