"""The pages, as a person uses them in a browser."""

import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import attrgetter

import pytest
from playwright.sync_api import expect

from regretless.core.kinds import KINDS
from tests.conftest import require
from tests.support.api import Problem
from tests.support.jobs import JOBS, outcome_fields, select_fields
from tests.support.server import Server, clean_environment, on_a_terminal, regretless

MARKUP = '<img src=x onerror="alert(1)"> & <b>bold</b>'


@pytest.fixture
def problem(server):
    return Problem(server.http)


@pytest.fixture
def watch(visit, server, problem):
    def open_problem(**options):
        page = visit(server.url, f"#{problem.name}", server.key, **options)
        expect(page.locator("#arms tbody tr").first).to_be_visible()
        return page

    return open_problem


def charted(page, chart):
    script = "canvas => Chart.getChart(canvas).data.datasets.map(each => each.label)"
    return page.locator(f"#{chart} canvas").evaluate(script)


def test_the_first_commands_work_and_the_page_follows(visit, tmp_path):
    require(shutil.which("curl"), "curl")
    with Server(tmp_path, key=None) as server:
        page = visit(server.url)
        expect(page.get_by_text("No problems yet")).to_be_visible()
        commands = page.locator("#first-commands").inner_text()
        environment = clean_environment(no_proxy="*")
        subprocess.run(["sh", "-ec", commands], check=True, capture_output=True, env=environment)
        expect(page.locator("#decisions")).to_contain_text("applied")
        expect(page.locator("#tiles")).to_contain_text("Not enough data")
        server.stop()
        expect(page.get_by_role("alert")).to_have_text("The service cannot be reached.")


def test_the_first_starts_link_signs_in_and_leaves_no_key_in_the_address(visit, tmp_path):
    server = Server(tmp_path, key=None, variables={"REGRETLESS_KEYLESS": ""})
    with on_a_terminal(server) as shown:
        fragment = re.search(r"#key=\S+", shown)[0]
        page = visit(server.url, fragment)
        expect(page.get_by_text("No problems yet")).to_be_visible()
        page.locator("#forget-key").click()
        expect(page.get_by_label("Key", exact=True)).to_be_visible()
        page.goto(f"{server.url}/{fragment}")  # Pasted into a tab that is already open.
        expect(page.get_by_text("No problems yet")).to_be_visible()
        history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
        assert {entry["url"] for entry in history} == {"about:blank", f"{server.url}/"}


def test_it_asks_for_a_key_and_shows_refusals_in_their_own_words(visit, server, problem):
    problem.create()
    made = regretless("keys", "create", "--role", "read", "--database-url", server.database_url)
    page = visit(server.url, f"#{problem.name}", "wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.get_by_label("Key", exact=True).fill(made.stdout.strip())
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Pause a").click()
    expect(page.get_by_role("alert")).to_contain_text("needs the role admin")
    assert page.context.cookies() == []
    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_text("Enter a key")).to_be_visible()


def test_an_admin_creates_a_problem_and_changes_its_arms(watch, server, problem):
    problem.create()
    page, made = watch(), Problem(server.http)
    page.get_by_role("button", name="New problem").click()
    page.get_by_label("Arms, one a line").fill("x\ny\nx")
    page.locator("[name=metric]").select_option("reward")
    for name, refusal in [(problem.name, "already a problem"), (made.name, "listed twice")]:
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_role("button", name="Create", exact=True).click()
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    page.get_by_label("Arms, one a line").fill("x\ny")
    page.get_by_role("button", name="Create", exact=True).click()
    expect(page.locator("#name")).to_have_text(made.name)
    assert made.get()["deadline"] == {"seconds": 600, "default": 0}

    page.get_by_label("New arm").fill("z")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Pause z").click()
    resume = page.get_by_role("button", name="Resume z")
    expect(resume).to_be_focused()
    assert made.get()["arms"]["z"]["paused"]
    resume.click()
    expect(page.get_by_role("button", name="Pause z")).to_be_visible()
    assert not made.get()["arms"]["z"]["paused"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.setting], ids=attrgetter("name"))
def test_the_form_asks_for_the_setting_that_a_kind_needs(watch, server, problem, kind):
    problem.create()
    page, made = watch(), Problem(server.http)
    page.get_by_role("button", name="New problem").click()
    expect(page.get_by_label(kind.setting_label)).to_be_hidden()
    page.locator("[name=job]").select_option(kind.name)
    page.get_by_label("Name", exact=True).fill(made.name)
    page.get_by_label("Arms, one a line").fill("w\nx\ny\nz")
    page.get_by_label(kind.setting_label).fill("3")
    page.get_by_role("button", name="Create", exact=True).click()
    expect(page.locator("#name")).to_have_text(made.name)
    assert (made.get()["kind"], made.get()[kind.setting]) == (kind.name, 3)


def test_parameters_are_declared_in_the_form_and_shown_in_place_of_arms(watch, server, problem):
    problem.create()
    page, made = watch(), Problem(server.http)
    page.get_by_role("button", name="New problem").click()
    page.locator("[name=job]").select_option("parameters")
    page.get_by_label("Name", exact=True).fill(made.name)
    declared = '{"<b>size": {"low": 1, "high": 9000, "integer": true, "start": 4096}}'
    page.get_by_label("Parameters, as JSON").fill(declared)
    page.get_by_role("button", name="Create", exact=True).click()
    expect(page.locator("#effects td")).to_have_text(["<b>size", "4096", "1 to 9000, integer"])
    assert "arm" not in page.inner_text("main").lower()


def test_arms_are_given_features_in_both_forms(watch, server, problem):
    problem.create()
    page, made = watch(), Problem(server.http)
    page.get_by_role("button", name="New problem").click()
    page.get_by_label("Name", exact=True).fill(made.name)
    page.locator("[name=job]").select_option("linear")
    page.get_by_label("Arms, one a line").fill("x | features: 1, 2\ny | 3, 4")
    page.get_by_role("button", name="Create", exact=True).click()
    page.get_by_label("Features: 0.1").and_(page.locator("input")).fill("5, 6")
    page.get_by_label("New arm").fill("z")
    page.keyboard.press("Enter")
    expect(page.locator("#arms")).to_contain_text("features 5, 6")
    assert [arm["features"] for arm in made.get()["arms"].values()] == [[1, 2], [3, 4], [5, 6]]


def test_a_refresh_keeps_what_is_being_typed_and_filters_apply(watch, problem):
    problem.create()
    page = watch()
    field = page.get_by_label("New arm")
    field.fill("half a na")
    problem.feedback(problem.select(), loss=1)
    problem.batch("/select", [{}] * 300)
    expect(page.locator("#warnings .notice")).to_have_text([re.compile("^Feedback is missing")])
    expect(page.locator("#tiles")).to_contain_text("300 pending")
    expect(field).to_be_focused()
    expect(field).to_have_value("half a na")

    problem.play(lambda n, _: {"loss": n}, 5, 5, segment="de")
    page.locator("[name=segment]").fill("de")
    page.keyboard.press("Enter")
    page.locator("[name=range]").select_option("Last hour")
    page.locator("[name=baseline]").select_option("b")
    expect(page.locator("#tiles")).to_contain_text("Gain over b")
    expect(page.locator("#decisions tbody tr")).to_have_count(5)


def test_names_stay_text(watch, problem):
    problem.create([MARKUP, "__proto__"], seed=1)
    problem.play(lambda n, _: {"loss": n % 3}, 60, 60, segment=MARKUP)
    page = watch()
    for part in ("#arms", "#legend", "#decisions"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    assert charted(page, "share-chart")[0].startswith("<img src=x")
    page.locator("#share-chart canvas").hover()
    page.get_by_role("button", name="Pause __proto__").click()
    expect(page.get_by_role("button", name="Resume __proto__")).to_be_visible()
    assert page.locator("main img, main b").count() == 0


def test_200_arms_fit_a_phone(watch, problem):
    problem.create([f"{'a-long-name/' * 10}{n}" for n in range(200)])
    problem.play(lambda n, _: {"loss": n % 3}, 400, 400)
    page = watch(viewport={"width": 360, "height": 740}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(charted(page, "share-chart")) == 9
    rows = page.locator("#arms tbody tr")
    expect(rows).to_have_count(12)
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(200)
    page.get_by_label("Find an arm").fill("/199")
    expect(rows).to_have_count(1)


def test_each_job_has_its_own_view(visit, server):
    signs = {
        "auto-full": "Exact",
        "auto-slate": "Gain over a random slate",
        "auto-duel": " vs ",
        "auto-graph": "reveals a, b",
        "linear-bandit": "features 3, 9",
        "auto-switching": "They cost",
        "contextual-bandit": "plan x",
        "auto-parameters": "Estimated loss across the range",
        "auto-gradient": "Recent slope",
        "auto-blend": "Gain over the plain mean",
    }
    page = visit(server.url, key=server.key)
    for job, sign in signs.items():
        settings = JOBS[job]
        Problem(server.http, job).create(**settings).play(
            lambda n, made, settings=settings: outcome_fields(settings, n, made),
            rounds=80,
            step=80,
            **select_fields(settings, 0),
        )
        page.goto(f"{server.url}/#{job}")
        expect(page.locator("#figures")).to_contain_text(sign, use_inner_text=True)
        assert not any(word in page.inner_text("main") for word in ("undefined", "NaN", "null"))
    page.get_by_role("radio", name="Regret").check()
    assert charted(page, "curve-chart") == ["regret"]


@pytest.fixture
def prefixed(server):
    """The server's GET routes, under /tools/regretless on another port."""
    prefix = "/tools/regretless"

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = server.http.get(self.path.removeprefix(prefix))
            self.send_response(reply.status_code)
            for name in {"content-type", "content-security-policy"} & set(reply.headers):
                self.send_header(name, reply.headers[name])
            self.end_headers()
            self.wfile.write(reply.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}{prefix}"
        proxy.shutdown()


def test_both_pages_work_behind_a_prefix_with_no_internet(prefixed, visit, problem):
    problem.create()
    page = visit(prefixed, f"#{problem.name}")
    expect(page.locator("#arms tbody tr")).to_have_count(2)
    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_text("/problems", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(problem.name)


def test_the_shell_is_public_and_allows_only_its_own_scripts(server):
    with server.client(None) as anyone:
        policy = anyone.get("/").headers["content-security-policy"]
        assert anyone.get("/assets/dashboard/main.js").status_code == 200
        assert anyone.get("/assets/dashboard/absent.js").status_code == 404
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
