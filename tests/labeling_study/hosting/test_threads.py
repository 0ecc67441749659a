import asyncio
from io import BytesIO
from threading import Event, get_ident

import pytest
from django.http import FileResponse, HttpResponse, UnreadablePostError

from labeling_study.hosting import threads
from labeling_study.hosting.limits import MAX_CONSOLE_BYTES, max_bytes
from labeling_study.hosting.threads import BufferedApplication

# Each request begins and ends with a look at its thread's database connections.
pytestmark = pytest.mark.usefixtures("transactional_db")
CHUNKED = {"transfer-encoding": "chunked"}
STALL, HANG_UP = object(), object()


async def ask(application, line, pieces=(), headers=None):
    """Return the status and the body of the reply to a request that arrives in these pieces."""
    left, sent = list(pieces), []

    async def receive():
        if (piece := left.pop(0)) is STALL:
            await asyncio.Event().wait()
        if piece is HANG_UP:
            return {"type": "http.disconnect"}
        return {"type": "http.request", "body": piece, "more_body": bool(left)}

    async def send(message):
        sent.append(message)

    method, path = line.split()
    encoded = [(name.encode(), value.encode()) for name, value in (headers or {}).items()]
    await application({"method": method, "path": path, "headers": encoded}, receive, send)
    return sent[0]["status"], b"".join(message["body"] for message in sent[1:])


def reply(django, *request):
    return asyncio.run(ask(BufferedApplication(django, at_once=1), *request))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(threads, "STALL_SECONDS", 0.01)


def test_a_form_with_a_file_is_read():
    body = b'--B\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\na,b\r\n--B--\r\n'
    headers = {"content-type": "multipart/form-data; boundary=B", "content-length": str(len(body))}

    def django(request):
        return HttpResponse(request.FILES["f"].read())

    assert reply(django, "POST /console/", [body], headers) == (200, b"a,b")


def test_a_slow_console_page_holds_up_no_participant_and_threads_are_used_again():
    may_end = Event()

    def django(request):
        if request.path == "/console/":
            may_end.wait(60)
        return HttpResponse(get_ident())

    async def three_requests():
        console = asyncio.create_task(ask(application, "GET /console/"))
        first, second = [await ask(application, f"GET /s/{name}/") for name in "ab"]
        assert not console.done()
        may_end.set()
        assert await console != first == second

    application = BufferedApplication(django, at_once=1)
    asyncio.run(three_requests())


@pytest.mark.parametrize("headers", [CHUNKED, {"content-length": "9"}])
@pytest.mark.parametrize("mishap", [STALL, HANG_UP])
def test_a_body_that_stalls_or_is_cut_off_never_reaches_django(impatient, headers, mishap):
    assert reply(pytest.fail, "POST /s/a/", [b"a=1", mishap], headers) == (408, b"")


@pytest.mark.parametrize("mishap", [STALL, HANG_UP])
def test_an_upload_is_read_as_it_comes_until_it_stalls_or_is_cut_off(impatient, mishap):
    def django(request):
        start = request.read(3) + request.read(1)
        with pytest.raises(UnreadablePostError):
            request.read(5)
        return HttpResponse(start)

    pieces, headers = [b"ab", b"cd", mishap], {"content-length": "9"}
    assert reply(django, "PUT /console/a/", pieces, headers) == (200, b"abcd")


def test_an_upload_that_does_not_say_its_length_is_read_only_to_the_console_s_limit():
    def django(request):
        return HttpResponse(f"{request.META['CONTENT_LENGTH']} {max_bytes(request.META)}")

    pieces = [bytes(MAX_CONSOLE_BYTES), b"a", STALL]
    expected = f"{MAX_CONSOLE_BYTES + 1} {MAX_CONSOLE_BYTES}".encode()
    assert reply(django, "PUT /console/a/", pieces, CHUNKED) == (200, expected)


def test_a_file_is_sent_whole_and_is_closed_even_if_nobody_reads_it(impatient):
    content = bytes(range(256)) * 1000
    assert reply(lambda _: FileResponse(BytesIO(content)), "GET /static/a") == (200, content)

    async def send(message):
        if message.get("more_body"):
            await asyncio.Event().wait()

    file = BytesIO(content)
    application = BufferedApplication(lambda _: FileResponse(file), at_once=1)
    asyncio.run(application({"method": "GET", "path": "/static/a"}, None, send))
    assert file.closed


def test_a_header_with_an_underscore_cannot_pass_for_the_proxy_s():
    def django(request):
        return HttpResponse(request.META["HTTP_X_FORWARDED_FOR"])

    headers = {"x-forwarded-for": "192.0.2.1", "x_forwarded_for": "192.0.2.2"}
    assert reply(django, "GET /", [], headers) == (200, b"192.0.2.1")


def test_a_header_that_cannot_be_read_is_a_bad_request():
    assert reply(pytest.fail, "GET /", [], {"content-type": "a/b; name*=x''%41"}) == (400, b"")
