"""No bundle holds a credential, and settings that only look like one pass."""

import pytest

# A variable, its value, and the part of that which is secret.
SECRETS = [
    ("TORCHINDUCTOR_REDIS_URL", "redis://ci:made-up-1@cache:6379/0", "made-up-1"),
    ("TORCH_CACHE", "rediss://:made/up+2@cache", "made/up+2"),
    ("TORCH_MIRRORS", "http://a/x https://u:made@up3@b/x", "made@up3"),
    ("TORCH_REPO", "https://madeup0123456789madeup@git/x.git", "madeup0123456789madeup"),
    ("TRITON_STORE", "https://blobs/c?sv=1&sig=made-up-4&se=2", "made-up-4"),
    ("TORCH_SLASH_FIRST", "redis://ci:/Made-up-6@db", "/Made-up-6"),
    ("TORCH_DIGITS_FIRST", "redis://ci:123/Made-up-7@db", "123/Made-up-7"),
    ("TORCH_NO_NAME", "redis://Made-up-8@db", "Made-up-8"),
    ("TORCH_POSTGRES", "host=db password=Made-up-9 port=1", "Made-up-9"),
    ("TORCH_ODBC", "Server=db;Pwd=Made-up-10;", "Made-up-10"),
    *(
        (name, "made-up-5", "made-up-5")
        for name in (
            "TORCH_NCCL_ENCRYPTION_PSK",
            "TORCH_REDIS_PASS",
            "TRITON_DB_PASSWD",
            "TRITON_DB_PWD",
            "TORCH_PASSPHRASE",
            "TORCH_APIKEY",
            "TORCH_ACCESS_KEY_ID",
            "TORCH_LICENSE_KEY",
            "TORCH_CREDENTIALS",
            "TORCH_HUB_AUTH",
            "TORCH_AUTH_HEADER",
            "TORCH_SLACK_WEBHOOK_URL",
            "TORCH_ENCRYPTION_KEY_B64",
            "TORCH_DBPASS",
        )
    ),
]

SETTINGS = {
    "TORCHINDUCTOR_REDIS_URL": "redis://cache:6379/0?timeout=100000",
    "TORCH_REPO": "git+ssh://git@host:22/team/repo.git@v1.2",
    "TORCH_MIRROR": "https://[::1]:8080/a@b",
    "TORCH_COMPILE_CACHE_KEY_TAG": "nightly",
    "TORCHINDUCTOR_POST_GRAD_CUSTOM_PASS": "my.passes.fuse",
    "TORCH_COMPILE_STICKY_PGO_KEY": "my-model",
    "OUTPUT_KEY": "output",
    "AUTH": "default",
    "TORCH_BYPASS": "everything",
    "TORCH_USE_AUTH": "OFF",
    "SSH_AUTH_SOCK": "/run/agent",
    "GOOGLE_APPLICATION_CREDENTIALS": "/dev/null",
    "PWD": "/some/where",
}


def pack(preheat, content, **options):
    (preheat.folder / "in").mkdir(exist_ok=True)
    (preheat.folder / "in/entry").write_text(content)
    return preheat("pack", "in", "-o", "bundle", **options)


def inductors_copy(name, value):
    return f"os.environ['{name}'] = '{value}'\n"


@pytest.mark.parametrize("name, value, secret", SECRETS, ids=[each[0] for each in SECRETS])
def test_a_secret_is_found_by_its_value_or_as_inductors_copy(preheat, name, value, secret):
    for content, env in (f"\0{secret}\0", {name: value}), (inductors_copy(name, value), {}):
        message = pack(preheat, content, env=env, status=2).stderr
        assert name in message and secret not in message
    assert not (preheat.folder / "bundle").exists()


def test_a_password_that_is_a_plain_word_counts_only_within_its_url(preheat):
    env = {"DATABASE": "postgres://postgres:postgres@db"}
    pack(preheat, "import postgres", env=env)
    pack(preheat, f"url = {env['DATABASE']}", env=env, status=2)


def test_settings_pass(preheat):
    pack(preheat, "".join(inductors_copy(*each) for each in SETTINGS.items()), env=SETTINGS)
