"""Each kind of store, as a real server, does what the shared tier promises."""

import pytest
from support.daemon import wait_until
from support.sharing import (
    build,
    describe,
    everything_said,
    fetch,
    lookups,
    make_record,
    plant,
    reload_secrets,
    seal,
    writes,
)
from support.stores import PASSWORD, USER, Nginx, Redis, record_name

ENCODED_PASSWORD = "".join(f"%{byte:02x}" for byte in PASSWORD.encode())


def test_one_nodes_work_serves_the_next_and_fills_its_tiers(store, start_node):
    first, second = start_node(*store.options), start_node(*store.options)
    made = build(first, "shared_once")
    assert made.cache == "compiled"
    wait_until(lambda: writes(first, "stored") == 1, "the upload")
    assert store.read(made.key) == seal(made.body)

    replies = [build(second, "shared_once"), build(second, "shared_once")]
    second.restart()
    replies.append(build(second, "shared_once"))
    assert [reply.cache for reply in replies] == ["shared", "memory", "disk"]
    assert {reply.body for reply in replies} == {made.body}
    assert PASSWORD not in everything_said(first) + everything_said(second)


def test_a_large_record_arrives_whole_and_a_missing_one_is_no_fault(store, start_reader):
    key, record = make_record("large", bytes(range(256)) * 20000)
    store.write(key, seal(record))
    node = start_reader(*store.options)
    assert fetch(node, key) == record
    assert fetch(node, make_record("absent")[0]) is None
    assert [lookups(node, outcome) for outcome in ("hit", "miss", "fault")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("store", "cause"),
    [("redis", "refused the user or password"), ("s3", "SignatureDoesNotMatch"), ("http", "HTTP 401")],
    indirect=["store"],
)
def test_a_wrong_password_is_explained_and_a_reload_mends_it(store, cause, start_reader, tmp_path):
    key, record = plant(store, "guarded")
    right = store.credentials[1].read_text()
    credentials = tmp_path / "credentials"
    credentials.write_text(right.replace(PASSWORD, "not-the-password"))
    node = start_reader("--shared", store.url, "--shared-credentials-file", credentials)
    assert fetch(node, key) is None
    assert cause in node.log and cause in describe(node)["last_fault"]

    credentials.write_text(right)
    reload_secrets(node)
    assert wait_until(lambda: fetch(node, key), "the tier to recover") == record
    assert "not-the-password" not in everything_said(node)


@pytest.mark.parametrize(
    ("store", "login"),
    [("redis", f":{PASSWORD}"), ("redis", ENCODED_PASSWORD), ("http", f"{USER}:{ENCODED_PASSWORD}")],
    indirect=["store"],
)
def test_a_password_in_the_url_works_and_is_never_shown(store, login, start_reader):
    key, record = plant(store, "login")
    node = start_reader("--shared", store.url.replace("://", f"://{login}@"))
    assert fetch(node, key) == record
    assert describe(node)["url"] == store.url
    assert login not in everything_said(node) and PASSWORD not in everything_said(node)


def test_a_read_only_node_reads_and_leaves_no_trace(start_node):
    with Redis() as redis:
        key, record = plant(redis, "theirs")
        node = start_node(*redis.options, "--shared-read-only")
        assert fetch(node, key) == record
        assert build(node, "mine").cache == "compiled"
        node.stop()
        assert redis.info("INFO", "commandstats")["cmdstat_set"].startswith("calls=1,")


def test_redis_takes_a_user_a_database_a_prefix_and_an_expiry(running_store, start_node):
    redis = running_store("redis")
    rights = ["~team:*", "+get", "+set", "+del", "+pexpire", "+select"]
    redis.call("ACL", "SETUSER", "node", "on", ">theirs", *rights)
    url = redis.url.replace("://", "://node:theirs@") + "/3?prefix=team"
    node = start_node("--shared", url, "--shared-expiry", "2h")
    name = f"team:record:{build(node, 'expiring').key}"
    wait_until(lambda: redis.call("KEYS", "*", database=3) == [name.encode()], "the record alone")
    assert 3600 < redis.call("TTL", name, database=3) <= 7200
    assert describe(node)["last_fault"] is None


def test_an_expiry_of_zero_keeps_records(running_store, start_node):
    redis = running_store("redis")
    key = build(start_node(*redis.options, "--shared-expiry", "0"), "kept").key
    wait_until(lambda: redis.read(key), "the upload")
    assert redis.call("TTL", record_name(key)) == -1


def test_a_connection_that_the_server_closed_is_no_fault(running_store, start_reader):
    redis = running_store("redis")
    key, record = plant(redis, "idle")
    node = start_reader(*redis.options)
    assert fetch(node, key) == record
    assert redis.call("CLIENT", "KILL", "TYPE", "normal") >= 1
    assert fetch(node, key) == record


def test_s3_takes_the_usual_variables(running_store, start_reader, tmp_path):
    s3 = running_store("s3")
    key, record = plant(s3, "variables")
    profiles = tmp_path / "profiles"
    profiles.write_text(s3.credentials[1].read_text().replace("default", "nodes"))
    for variables in (
        {"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": PASSWORD, "AWS_REGION": "eu-west-1"},
        {"AWS_SHARED_CREDENTIALS_FILE": profiles, "AWS_PROFILE": "nodes", "AWS_ACCESS_KEY_ID": ""},
    ):
        environment = variables | {"AWS_ENDPOINT_URL_S3": s3.endpoint, "AWS_SESSION_TOKEN": ""}
        assert (
            fetch(start_reader("--shared", "s3://artifacts/team%20a%2bb//v1/", environment=environment), key)
            == record
        )


def test_a_missing_s3_bucket_is_named(running_store, start_reader):
    s3 = running_store("s3")
    node = start_reader("--shared", f"s3://absent?endpoint={s3.endpoint}", *s3.credentials)
    assert fetch(node, make_record("any")[0]) is None
    assert "NoSuchBucket" in node.log


def test_https_verifies_the_certificate(start_reader):
    with Nginx(tls=True) as nginx:
        key, record = plant(nginx, "over tls")
        trusting = start_reader(*nginx.options, environment={"SSL_CERT_FILE": nginx.certificate})
        assert fetch(trusting, key) == record
        wary = start_reader(*nginx.options)
        assert fetch(wary, key) is None
        assert "certificate" in describe(wary)["last_fault"]
