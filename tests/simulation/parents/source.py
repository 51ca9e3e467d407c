"""The truth: a tree of lists that keep changing, and every state that each item of the last level has had."""

from dataclasses import replace
from itertools import count

from tests.simulation.source import Source

VALUES = ("1", "2")


class Branch(Source):
    """One list. Above the last level, each of its items has a list of its own."""

    def __init__(self, tree, above=None, key=None):
        self.tree, self.above, self.below = tree, above, {}
        self.path = (*above.path, key) if above else ()
        self.level = next(iter(tree.scenario.ancestors[len(self.path) :]), None)
        """None at the last level."""
        self.dialect = self.level.dialect if self.level else tree.scenario
        self.is_values = bool(self.level and self.level.is_values)
        self.refusal = None
        """The status with which the API refuses this list."""
        self._scenario, self._chance, self._padding = self.dialect, tree.chance, {}
        self.log, self.history, self.unlisted, self._numbers = [], {}, set(), [0]
        self._unused_keys = list(range(60, 0, -1))  # The same under each parent, so only its key tells them apart.
        self.on_change = self._changed

    def fill(self, now, least):
        for _ in VALUES if self.is_values else range(self._chance.randint(least, 2 if self.level else 3)):
            self.create(now)
            self._numbers.append(self._numbers[-1] + 10)

    def create(self, now, key=None):
        if not self.level:
            return super().create(now, key)
        key = str(self._unused_keys.pop())
        self.below[key] = Branch(self.tree, self, key)
        name = key if self.is_values else self.tree.new_name()
        is_archived = self.tree.scenario.where and not self.is_values and self._chance.random() < 0.15
        change = self._commit(key, {"name": name, "archived": is_archived, "size": len(self.log)}, now)
        self.below[key].fill(now, least=int(len(self.tree.log) < 3))
        return change

    def change(self, now):
        """Makes one random change. A parent that has just changed is likely to change back."""
        if not self.history:
            self.create(now)
        elif self.level:
            last = self.log[-1] if self._chance.random() < 0.5 else self._chance.choice(self.latest())
            self._change_parent(last, now)
        else:
            super().change(now)

    def _change_parent(self, last, now):
        action = self._chance.choices(("create", "delete", "rename", "archive"), (2, 3, 2, 3))[0]
        if last.fields is None:
            self._commit(last.key, self.history[last.key][-2].fields, now)  # It comes back with all its children.
        elif action == "create":
            self.create(now)
        elif action == "delete":
            self._commit(last.key, None, now)
        elif last.fields["archived"] or (action == "archive" and self.tree.scenario.where):
            self._commit(last.key, last.fields | {"archived": not last.fields["archived"]}, now)
        else:
            self._commit(last.key, last.fields | {"name": self.tree.new_name()}, now)

    def _changed(self, change):
        """Under `when: changed`, the parent changes along with its list."""
        if not self.level:
            self.tree.note(self, change, change.at)
        elif self._may_seem_new or _standing(change) != _standing(self.history[change.key][-2:][0]):
            for branch in self.below[change.key].descendants():
                for child in [] if branch.level else branch.latest():
                    self.tree.note(branch, child, change.at)
        listed = self.above if self.above and self.above.is_values else self
        if self.above and self.above.level.when == "changed":
            listed.above.edit(listed.path[-1], change.at)

    @property
    def _may_seem_new(self):
        """Whether an edit moves a parent to the first page, where a first read under way would miss it."""
        return self.dialect.order == "descending" and self.dialect.pagination != "none"

    def descendants(self):
        """Yields this list and all those below it."""
        yield self
        for branch in self.below.values():
            yield from branch.descendants()

    @property
    def lineage(self):
        """The changes that each of the parents above the list has had, the topmost parent first."""
        return [*self.above.lineage, self.above.history[self.path[-1]]] if self.above else []

    @property
    def exists(self):
        return all(changes[-1].fields for changes in self.lineage)

    @property
    def has_a_logged_delete(self):
        """Whether a parent above the list was once deleted, and a change log still shows that."""
        if not self.above:
            return False
        was_deleted = any(change.fields is None for change in self.lineage[-1])
        return (was_deleted and self.above.dialect.logged) or self.above.has_a_logged_delete

    @property
    def standing(self):
        """`wanted`, or else what the topmost parent is that keeps the list from being read: `archived` or `deleted`."""
        standings = (_standing(changes[-1]) for changes in self.lineage)
        return next((standing for standing in standings if standing != "wanted"), "wanted")


def _standing(parent):
    return "deleted" if parent.fields is None else "archived" if parent.fields["archived"] else "wanted"


class Tree(Source):
    """All the lists. Its history goes by event key, and there an item is gone while any parent above it is."""

    def __init__(self, scenario, chance, now):
        self._scenario, self.scenario, self.chance = scenario, scenario, chance
        self.log, self.history, self.branch_of, self._names = [], {}, {}, count()
        self.root = self._last_changed = Branch(self)
        self.root.fill(now - 1000, least=2)

    def new_name(self):
        return f"n{next(self._names)}"

    def note(self, branch, change, now):
        """Notes an item's state, also when only a parent above it has come, gone, or passed into or out of `where`."""
        key = ":".join((*branch.path, change.key))
        change = replace(change, key=key, at=now, fields=change.fields if branch.exists else None)
        # A log of parents may be read so late that a parent's old delete takes along what has been read since.
        states = [change, replace(change, fields=None), replace(change)] if branch.has_a_logged_delete else [change]
        self.history.setdefault(key, []).extend(states)
        self.log.append(change)
        self.branch_of[key] = branch

    def is_lost(self, key):
        """Whether the item is deleted, below a parent that fails `where`."""
        return self.branch_of[key].standing == "archived" and self.history[key][-1].fields is None

    def item(self, change):
        return super().item(change) | {"id": change.key.rpartition(":")[2]}

    def change(self, now):
        """Makes one or two random changes, often near the last one, so that a parent's races with its children's."""
        for _ in range(self.chance.choice((1, 2))):
            last = self._last_changed
            near = [last, last.above or last, *last.below.values()]
            branches = near if self.chance.random() < 0.6 else self.root.descendants()
            if branches := [branch for branch in branches if branch.exists and not branch.is_values]:
                self._last_changed = self.chance.choice(branches)
                self._last_changed.change(now)

    def find(self, names):
        """Gives the list below the parents that have these names now, or None."""
        branch = self.root
        for name in names:
            keys = [change.key for change in branch.latest() if change.fields and change.fields["name"] == name]
            if not keys:
                return None
            branch = branch.below[keys[0]]
        return branch
