"""Real servers on loopback, each started in a folder of its own and stopped again."""

import http.client
import os
import socket
import subprocess
import time
from pathlib import Path

SECRET = "s3cr3t+/=word"
ESCAPED_SECRET = "s3cr3t%2B%2F%3Dword"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Server:
    """A process that listens on `port` for as long as the `with` block lasts."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.port = free_port()
        self.command: list[object] = []
        self.own_env: dict[str, str] = {}

    def __enter__(self) -> "Server":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        log = self.folder / "log"
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), **self.own_env}
        with log.open("a") as out:
            words = [str(word) for word in self.command]
            self.process = subprocess.Popen(words, cwd=self.folder, env=env, stdout=out, stderr=out)
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{self.command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.01)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Redis(Server):
    def __init__(self, folder: Path, program: str) -> None:
        super().__init__(folder)
        self.command = [program, "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self.command += ["--requirepass", SECRET]
        self.url = f"redis://:{ESCAPED_SECRET}@127.0.0.1:{self.port}"

    def __call__(self, *words: object) -> str:
        """Runs a command, and gives the reply as text."""
        client = ["redis-cli", "-h", "127.0.0.1", "-p", str(self.port), *map(str, words)]
        env = {**os.environ, "REDISCLI_AUTH": SECRET}
        return subprocess.check_output(client, env=env, text=True, errors="replace").strip()


class Nginx(Server):
    """Serves `files` by HTTP and HTTPS, to those who bring the token."""

    def __init__(self, folder: Path, program: str) -> None:
        super().__init__(folder)
        self.files = folder / "files"
        self.files.mkdir()
        self.certificate = folder / "certificate.pem"
        self.tls_port = free_port()
        request = "openssl req -x509 -newkey ed25519 -noenc -keyout key.pem -out certificate.pem"
        request += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
        temporaries = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid pid; events {{}}
            http {{
              access_log off; {"".join(f"{name}_temp_path {name};" for name in temporaries)}
              server {{
                listen 127.0.0.1:{self.port}; listen 127.0.0.1:{self.tls_port} ssl;
                ssl_certificate certificate.pem; ssl_certificate_key key.pem;
                root files; dav_methods PUT DELETE; create_full_put_path on; autoindex on;
                client_max_body_size 100m;
                if ($http_authorization != "Bearer {SECRET}") {{ return 401; }}
                location /small/ {{ client_max_body_size 64k; }}
              }}
            }}""")
        self.command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]


class Minio(Server):
    """Has the bucket `cache`. `env` has all that a client needs."""

    def __init__(self, folder: Path, program: str) -> None:
        super().__init__(folder)
        (folder / "data/cache").mkdir(parents=True)
        self.command = [program, "server", "--quiet", "--address", f"127.0.0.1:{self.port}", "data"]
        self.own_env = {
            "MINIO_ROOT_USER": "tester",
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_SITE_REGION": "eu-north-1",
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "eu-north-1",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }

    def is_ready(self) -> bool:
        if not super().is_ready():
            return False
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/minio/health/cluster")
        status = connection.getresponse().status
        connection.close()
        return status == 200
