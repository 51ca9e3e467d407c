"""The state of a subscription that has parents: where its rounds have got to, and what the last one found.

Each parent's own partition is a row in the Data table. Only what is needed to find the work is kept here, so that a
poll which finds nothing reads none of those rows.
"""

import math
from copy import copy

import msgspec

from pollhook.encoding.exact_json import Json
from pollhook.encoding.stored import Stored
from pollhook.errors import Reason
from pollhook.state.partition import Partition


class Findings(Stored, frozen=True, kw_only=True):
    """What is left to do, or has gone wrong, in the lists that a round has passed."""

    parents: int = 0
    unsettled: bool = False
    """Whether any list is unfinished, is failing, or holds deletes."""
    in_first_read: bool = False
    """Whether any list that is not failing has yet to finish its first read."""
    first_read_fails: bool = False
    """Whether any failing list has yet to finish its first read."""
    owed_since: float | None = None
    """The start of the earliest poll that a list which is not failing has yet to finish."""
    go_on_at: float | None = None
    """When the first list can go on that is not failing."""
    retry_at: float | None = None
    """When all the lists can be tried again whose failures may pass by themselves."""
    failing: int = 0
    failing_since: float | None = None
    error: str | None = None
    reason: Reason | None = None
    held_deletes: int = 0

    def __add__(self, other: "Findings") -> "Findings":
        """Joins the findings of two sets of lists. The error is that of the first set which has one."""
        return Findings(
            parents=self.parents + other.parents,
            unsettled=self.unsettled or other.unsettled,
            in_first_read=self.in_first_read or other.in_first_read,
            first_read_fails=self.first_read_fails or other.first_read_fails,
            owed_since=min(_given(self.owed_since, other.owed_since), default=None),
            go_on_at=min(_given(self.go_on_at, other.go_on_at), default=None),
            retry_at=max(_given(self.retry_at, other.retry_at), default=None),
            failing=self.failing + other.failing,
            failing_since=min(_given(self.failing_since, other.failing_since), default=None),
            error=self.error or other.error,
            reason=self.reason or other.reason,
            held_deletes=self.held_deletes + other.held_deletes,
        )


class Round(Stored, frozen=True, kw_only=True):
    """One pass down the levels, in which each list that is due gets a visit."""

    polls_all: bool = False
    """Whether it begins a poll, and so reads every list that is always read. Any other round only catches up."""
    takes_unsettled: bool = False
    """Whether any list may be filed as unsettled."""
    is_census: bool = False
    """Whether it looks at every parent's row, to count them and to find work that is not filed."""
    is_commanded: bool = False
    """Whether a user has asked for it, so that no list's backoff holds, and no walk under way will do."""
    level: int = 0
    after: str = ""
    """The last parent of that level whose visit is over."""
    findings: Findings = Findings()


class Overtaken(Stored, frozen=True, kw_only=True):
    """A poll that some lists had not finished when the next one began."""

    began: float
    at: float


class Rewind(Stored, frozen=True, kw_only=True):
    """The latest rewind. It reaches each parent's list at that list's next visit."""

    number: int = 0
    cursor: Json = None


class ParentsState(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Where the reading of a subscription's levels has got to. Only its own methods change it."""

    root: Partition = msgspec.field(default_factory=Partition)
    """The single list of the first level."""
    epoch: str = ""
    """What the parents were listed under. An edit of `for_each` or a reset changes it."""
    round: Round | None = None
    polled_at: float | None = None
    """When the latest round began that polls all."""
    serves: float | None = None
    """The `owed_since` of the poll that this round was for."""
    overtaken: Overtaken | None = None
    findings: Findings = Findings()
    """Those of the last complete round."""
    total: int = 0
    rewind: Rewind = Rewind()

    newly_unsettled: bool = False
    """Whether lists have been filed as unsettled behind the present round, or since the last."""
    wants_census: bool = False
    has_poll_command: bool = False
    is_sweeps_turn: bool = False
    """Whether a sweep that is due goes first. It would otherwise get no time while rounds follow each other."""
    changing: tuple[str, ...] = ()
    """The parents whose rows are about to be written. A run that finds any follows one that died or stalled."""

    def copy(self) -> "ParentsState":
        return msgspec.structs.replace(copy(self), root=self.root.copy())

    @property
    def latest_findings(self) -> Findings:
        """Those of the last round, unless the present one has found more failing parents already."""
        so_far = self.round.findings if self.round else Findings()
        return so_far if so_far.failing > self.findings.failing else self.findings

    @property
    def is_caught_up(self) -> bool:
        return not (self.round or self.newly_unsettled or self.wants_census or self.findings.owed_since is not None)

    @property
    def next_round_at(self) -> float:
        """When a round is needed although no poll is due."""
        if self.changing or not self.is_caught_up:
            return 0
        return min(_given(self.findings.go_on_at, self.findings.retry_at), default=math.inf)

    # Edits and commands

    def fit_to(self, epoch: str) -> None:
        """Starts again from the first level, if the parents have to be listed anew.

        The failures are forgotten, but a list that has never been read still owes its first read, which may be silent.
        """
        if epoch != self.epoch:
            known = self.findings + (self.round or Round()).findings
            self.findings = Findings(in_first_read=known.in_first_read or known.first_read_fails)
            self.wants_census |= bool(self.epoch)
            self.epoch, self.round, self.serves, self.total, self.overtaken = epoch, None, None, 0, None

    def rewind_to(self, cursor: Json) -> None:
        self.rewind, self.wants_census = Rewind(number=self.rewind.number + 1, cursor=cursor), True

    def command_poll(self) -> None:
        self.has_poll_command = True

    # Rounds

    def begin_round(self, now: float, *, serves: float | None) -> None:
        """Begins a round. With `serves` it polls all. One that has not got past the first level is taken into it."""
        earlier = self.round or Round()
        self.round = Round(
            polls_all=serves is not None or earlier.polls_all,
            takes_unsettled=self.newly_unsettled or self.findings.unsettled or earlier.takes_unsettled,
            is_census=self.wants_census or earlier.is_census,
            is_commanded=self.has_poll_command or earlier.is_commanded,
        )
        self.newly_unsettled = self.wants_census = self.has_poll_command = self.is_sweeps_turn = False
        if serves is not None:
            if self.polled_at and self.findings.owed_since is not None and not self.overtaken:
                self.overtaken = Overtaken(began=self.polled_at, at=now)
            self.polled_at, self.serves = max(now, serves), serves

    def pass_list(self, parent_id: str, findings: Findings) -> None:
        assert self.round
        self.round = self.round.but(after=parent_id, findings=self.round.findings + findings)

    def pass_level(self) -> None:
        assert self.round
        self.round = self.round.but(level=self.round.level + 1, after="")

    def end_round(self) -> float | None:
        """Ends the round. If a poll has ended with it, this gives the time at which that poll began.

        Where some list is always busy, the rounds never catch up. An overtaken poll then ends with its own last list.
        """
        assert self.round
        self.total = self.round.findings.parents if self.round.is_census else self.total
        was_in_first_read, overtaken = self.findings.in_first_read, self.overtaken
        self.findings, self.round = self.round.findings.but(parents=0), None
        if self.is_caught_up:
            self.overtaken = None
            return self.polled_at
        if overtaken and all(since >= overtaken.at for since in _given(self.findings.owed_since)):
            self.overtaken = None
            return overtaken.began
        # After a reset, a round does not see the lists of those parents that have yet to be listed again.
        self.findings += Findings(in_first_read=was_in_first_read)
        return None

    def set_sweeps_turn(self, is_sweeps_turn: bool) -> None:
        self.is_sweeps_turn = is_sweeps_turn

    def note_unsettled(self, level: int) -> None:
        """Notes that lists of that level are being filed as unsettled, so that some round looks for them."""
        if self.round and self.round.level < level:
            self.round = self.round.but(takes_unsettled=True)
        else:
            self.newly_unsettled = True

    # Writing parents' rows

    def begin_changes(self, parent_ids: tuple[str, ...]) -> None:
        self.changing = parent_ids

    def end_changes(self, level: int, *, added: int) -> None:
        """Notes that the rows are written. `added` is how many more lists of that level are now to be read."""
        self.changing, self.total = (), max(self.total + added, 0)
        if added and self.round and self.round.is_census and self.round.level >= level:
            self.want_census()  # This one may have counted them already.

    def give_up_changes(self) -> None:
        """Notes that some of the rows may have been written, and others not."""
        self.changing = ()
        self.want_census()

    def want_census(self) -> None:
        self.wants_census = True


def _given(*times: float | None) -> list[float]:
    return [time for time in times if time is not None]
