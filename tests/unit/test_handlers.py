"""Finding the operator's handlers, and keeping what they return."""

import sys
from decimal import Decimal

import pytest

from pollhook.outbound.handlers import find_handler, result_text

NOTIFY = "from pollhook import handler\n\n@handler\ndef notify(event, step):\n    return 'sent'\n"


@pytest.fixture
def folder_of(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "restored")

    def write(**files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        return tmp_path

    yield write
    for name in ("mine", "theirs"):
        sys.modules.pop(name, None)


def test_a_broken_file_fails_only_the_handlers_that_are_in_no_other(folder_of):
    folder = folder_of(mine=NOTIFY, theirs="import not_installed")
    assert find_handler(folder, "notify")(None, None) == "sent"
    with pytest.raises(LookupError, match=r"no handler archive\. theirs.py raised .*not_installed.* has: notify"):
        find_handler(folder, "archive")


def test_a_handler_that_another_file_imports_is_still_one(folder_of):
    assert find_handler(folder_of(mine=NOTIFY, theirs="from mine import notify"), "notify").__module__ == "mine"


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"mine": NOTIFY, "theirs": NOTIFY}, "two handlers are named"), ({"email": NOTIFY}, "another module is named")],
)
def test_a_clash_of_names_is_named(folder_of, files, cause):
    with pytest.raises(LookupError, match=cause):
        find_handler(folder_of(**files), "notify")


def test_a_result_may_have_numbers_as_keys_and_keeps_its_decimals():
    assert result_text({42: Decimal("1.10"), "set": {*"cab"}}) == '{"42":1.10,"set":["a","b","c"]}'
