"""The files of deploy/monitoring, under promtool and on a real Prometheus that scrapes a split fleet."""

import json
import re
import shutil
from contextlib import ExitStack
from functools import partial
from urllib.parse import urlencode

import pytest
import yaml
from support.daemon import BUILD, ROOT, SUM, Daemon, free_port, over_tcp, wait_until
from support.packaging import run
from support.stores import PROGRAMS, Server, find_program
from support.toolkits import CUDA_12

pytestmark = [pytest.mark.compiler_bound, pytest.mark.xdist_group("monitoring")]

MONITORING = ROOT / "deploy/monitoring"
RULES = {
    rule["alert"]: rule
    for group in yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"]
    for rule in group["rules"]
}
CASES = {
    case["name"]: case for case in yaml.safe_load((MONITORING / "alerts-test.yaml").read_text())["tests"]
}
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
# As Grafana fills them in for "All".
VARIABLES = {"$job": "(coopd)", "$instance": ".*", "$__rate_interval": "1m", "$__range": "6h"}
SELECTOR = re.compile(r"\b(coopd_\w+|up|ALERTS)\b(?:\{(.*?)\})?")
MATCHER = re.compile(r'(\w+)(=~|!=|!~|=)"(.*?)"')
TOKEN = "for-metrics-only"


def find_tool(name):
    """Where deploy/setup.sh unpacks it, or else on the PATH."""
    return shutil.which(name, path=PROGRAMS.parents[1] / "prometheus/usr/bin") or find_program(name)


def copy_files(folder):
    shutil.copytree(MONITORING, folder, dirs_exist_ok=True)
    (folder / "metrics-token").write_text(TOKEN + "\n")


class Prometheus(Server):
    """On the shipped configuration, with other targets and less patience."""

    def __init__(self, ports):
        super().__init__()
        self.program = find_tool("prometheus")
        copy_files(self.home)
        config = yaml.safe_load((MONITORING / "prometheus.yaml").read_text())
        targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        (job,) = config["scrape_configs"]
        job["static_configs"] = targets
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        (self.home / "prometheus.yaml").write_text(yaml.safe_dump(config))

    def command(self):
        return [
            self.program,
            "--config.file=prometheus.yaml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]

    def ask(self, route, parameters):
        wait_until(lambda: over_tcp(self.port, "GET", "/-/ready").status == 200, "Prometheus")
        reply = over_tcp(self.port, "GET", f"/api/v1/{route}?{urlencode(parameters)}")
        assert reply.status == 200, (parameters, reply.body)
        return reply.json["data"]

    def query(self, expression):
        """The labels of each result."""
        for name, value in VARIABLES.items():
            expression = expression.replace(name, value)
        return [result["metric"] for result in self.ask("query", {"query": expression})["result"]]

    def labels_of(self, metric):
        """Of every series that it has had, however briefly."""
        return self.ask("series", {"match[]": metric})


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Scrapes two daemons that differ in build and toolkit. The second one's jobs all time out."""
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "tokens").write_text(TOKEN)
    common = ["--metrics-token-file", folder / "tokens", "--shared", f"file://{folder}/store"]
    common += ["--warm", "none", "--pack", ROOT / "tests/fixtures/release-0.2/pack"]
    with ExitStack() as stack:
        ports = []
        for program, options, status in (
            ("coopd", [], 200),
            ("tests/coopd-sample", ["--toolkit", CUDA_12, "--compile-timeout", "1ms"], 504),
        ):
            ports.append(free_port())
            listen = ["--listen", f"http://127.0.0.1:{ports[-1]}"]
            daemon = stack.enter_context(Daemon(*common, *listen, *options, program=BUILD / program))
            assert daemon.post("/v1/compile", SUM | {"block_dim": 96}).status == status
            assert {daemon.post(route, "{").status for route in ("/v1/link", "/v1/kernels")} == {400}
        server = stack.enter_context(Prometheus(ports))
        # The last of the series to appear, with the two samples that a rate needs.
        for metric in ("coopd_disk_tier_bytes", "coopd_toolkit_info"):
            wait_until(lambda metric=metric: len(server.query(f"rate({metric}[1m])")) == 2, metric)
        for alert in ("CoopdBuildsDiffer", "CoopdToolkitsDiffer"):
            wait_until(partial(server.query, f'ALERTS{{alertname="{alert}"}}'), alert)
        yield server


def test_promtool_accepts_the_configuration_and_passes_the_alerts_tests(tmp_path):
    copy_files(tmp_path)
    promtool = find_tool("promtool")
    assert f"{len(RULES)} rules found" in run(promtool, "check", "config", tmp_path / "prometheus.yaml")
    assert "SUCCESS" in run(promtool, "test", "rules", tmp_path / "alerts-test.yaml")


def test_promtool_accepts_the_job_for_kubernetes_but_for_its_discovery(tmp_path):
    """Debian builds Prometheus without that."""
    copy_files(tmp_path)
    config = yaml.safe_load((path := tmp_path / "prometheus-kubernetes.yaml").read_text())
    del config["scrape_configs"][0]["kubernetes_sd_configs"]
    path.write_text(yaml.safe_dump(config))
    assert f"{len(RULES)} rules found" in run(find_tool("promtool"), "check", "config", path)


def test_promtool_accepts_the_metrics(daemon):
    assert run(find_tool("promtool"), "check", "metrics", input=daemon.get("/metrics").body.decode()) == ""


@pytest.mark.parametrize("name", RULES)
def test_each_alert_is_seen_to_fire_and_to_stay_quiet(name):
    expected = [check["exp_samples"] for check in CASES[name]["promql_expr_test"]]
    firing = [sample["labels"] for samples in expected for sample in samples]
    assert [] in expected and firing
    quoted = set(re.findall(r"\$labels\.(\w+)", str(RULES[name]["annotations"])))
    for labels in firing:
        assert f'alertname="{name}"' in labels and quoted <= {each[0] for each in MATCHER.findall(labels)}


def test_the_split_is_the_only_fault_that_is_noticed(prometheus):
    noticed = {alert["alertname"] for alert in prometheus.labels_of("ALERTS")}
    # On a busy machine a scrape may time out.
    assert noticed - {"CoopdDown"} == {"CoopdBuildsDiffer", "CoopdToolkitsDiffer"}
    assert len({each["build"] for each in prometheus.labels_of("coopd_build_info")}) == 2


def test_every_metric_label_and_value_that_is_named_is_served(prometheus):
    expressions = [each["expr"] for each in [*RULES.values(), *TARGETS]]
    expressions += [each["query"] for each in DASHBOARD["templating"]["list"] if each["type"] == "query"]
    for expression in expressions:
        selectors, served = SELECTOR.findall(expression), set()
        assert selectors, expression
        for metric, matchers in selectors:
            series = prometheus.labels_of(metric)
            assert series, (metric, expression)
            served |= {label for each in series for label in each}
            for label, _, pattern in MATCHER.findall(matchers):
                for choice in VARIABLES.get(pattern, pattern).split("|"):
                    values = {each[label] for each in series if label in each}
                    assert any(re.fullmatch(choice, value) for value in values), (label, choice, expression)
        lists = re.findall(r"\b(?:by|on|group_left) \((.*?)\)|, (\w+)\)$", expression)
        # No alert about one daemon is pending here, so ALERTS has no such label.
        assert set(re.findall(r"\w+", str(lists))) <= served | {"instance"}, expression


def test_the_alerts_are_tested_on_series_like_the_real_ones(prometheus):
    for given in (each["series"] for case in CASES.values() for each in case["input_series"]):
        metric, matchers = SELECTOR.fullmatch(given).groups()
        assert {each[0] for each in MATCHER.findall(matchers)} <= set(prometheus.labels_of(metric)[0]), given


def test_every_panel_has_data_and_the_labels_of_its_legend(prometheus):
    assert len(TARGETS) > 25
    for target in TARGETS:
        # On a busy machine a scrape may time out, which hides the series until the next.
        results = wait_until(partial(prometheus.query, target["expr"]), target["expr"], 30)
        assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= set(results[0]), target


def test_the_manual_has_every_metric_and_alert(prometheus):
    manual = (ROOT / "docs/monitoring.md").read_text()
    metrics = [name.removeprefix("coopd_") for name in prometheus.ask("metadata", {})]
    assert len(metrics) > 15 and [name for name in [*metrics, *RULES] if f"`{name}`" not in manual] == []
