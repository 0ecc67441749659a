from concurrent.futures import ThreadPoolExecutor
from threading import Event

from django.db import connections
from django.http import HttpResponse

from labeling_study.hosting.threads import BufferedApplication


def test_a_slow_console_page_holds_up_no_participant_and_connections_are_used_again():
    started, may_end, used = Event(), Event(), []

    def django(environ, start_response):
        used.append(connections["default"])
        if environ["PATH_INFO"] == "/console/":
            started.set()
            may_end.wait(60)
        return HttpResponse(b"done")

    def get(path):
        return application({"PATH_INFO": path, "REQUEST_METHOD": "GET"}, None)

    application = BufferedApplication(django, at_once=1)
    with ThreadPoolExecutor(3) as pool:
        console = pool.submit(get, "/console/")
        started.wait(60)
        assert list(pool.map(get, ["/s/a/", "/s/b/"])) == [[b"done"]] * 2
        assert not console.done()
        may_end.set()
    assert used[0] is not used[1] is used[2]
