"""Does the API give as many items as it is asked for?"""

from collections.abc import Iterator

from pollhook_cli.inspecting.probes.sample import Finding, Sample
from pollhook_cli.request_fields import page_size_of

_LARGE_PAGE = 1000


def probe_page_size(sample: Sample) -> Iterator[Finding]:
    if not (found := page_size_of(sample.reader.connector.request, sample.reader.values)):
        yield Finding("page size", "untested", f"the request names none; the first page has {len(sample.first.keys)}")
        return
    place, written = found
    name, asked, step = f"`{place[-1]}`", written, sample.first
    if len(step.keys) == written:
        asked = max(_LARGE_PAGE, 2 * written)
        step = sample.varied({place: asked})
    got = len(step.keys)
    larger = {".".join(("request", *place)): got} if got != written else {}
    if step.problem:
        yield Finding("page size", "refused", f"{written} works, but {name} {asked} gets {step.problem}")
    elif got > asked:
        yield Finding("page size", "ignored", f"the API ignores {name}: asked for {asked}, got {got}")
    elif got == asked:
        yield Finding("page size", "honoured", f"{name} works up to at least {asked}", larger)
    elif len(sample.items) > got or step.page.more:
        yield Finding("page size", "clamped", f"the API clamps {name} to {got}: asked for {asked}", larger)
    elif got > written:
        yield Finding("page size", "honoured", f"asked for {asked}, got {got}", larger)
    else:
        yield Finding("page size", "untested", f"only {got} items were seen, too few to find the largest page")
