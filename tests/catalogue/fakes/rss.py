from tests.catalogue.fakes.api import FakeApi, newest_first
from tests.catalogue.fakes.contract import one_of, query
from tests.catalogue.fakes.reply import Reply


class Rss(FakeApi):
    connector = "rss"
    deletes_found_by = None
    incremental = False
    document = "<rss version='2.0'><channel><title>Caf\xe9</title>{}</channel></rss>"
    entry = "<item><link>{key}</link><title>{title}</title></item>"  # no guid, which RSS allows

    @property
    def config(self):
        return {"url": self.url + "/feed?lang=en"}

    @property
    def secrets(self):
        return {}

    def key(self, number):
        return f"https://blog.example/{number}"

    def turn_away(self, request):
        return None

    def answer(self, request):
        one_of(query(request, "/feed", required=["lang"])["lang"], "en")
        entries = "".join(self.show(sorted(self.live(), key=newest_first)))
        feed = "<?xml version='1.0' encoding='ISO-8859-1'?>" + self.document.format(entries)
        return Reply(feed.encode("latin-1"), headers={"Content-Type": "application/xml"})

    def item(self, row):
        return self.entry.format(key=self.key(row.number), title=row.title)


class Atom(Rss):
    document = "<feed xmlns='http://www.w3.org/2005/Atom'><title>Caf\xe9</title>{}</feed>"
    entry = "<entry><id>{key}</id><link href='https://blog.example/'/><title>{title}</title></entry>"
