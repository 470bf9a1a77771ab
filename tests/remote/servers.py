"""Real servers on loopback, each started in a folder of its own and stopped again."""

import http.client
import json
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


def make_certificate(folder: Path) -> Path:
    """One that names 127.0.0.1 and signs itself. Its key is key.pem, beside it."""
    request = "openssl req -x509 -newkey ed25519 -noenc -keyout key.pem -out certificate.pem"
    request += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    return folder / "certificate.pem"


def s3_request(env: dict[str, str], path: str, *options: str) -> str:
    """What curl prints for a signed request to the server that `env` names."""
    sign = ["--aws-sigv4", f"aws:amz:{env['AWS_REGION']}:s3", "--user", f"tester:{SECRET}"]
    sign += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--noproxy", "*"]
    command = ["curl", "-q", "-s", *sign, *options, f"{env['AWS_ENDPOINT_URL']}/{path}"]
    return subprocess.run(command, capture_output=True, text=True).stdout


def s3_settings(port: int) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_REGION": "eu-north-1",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": SECRET,
    }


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
    """Redis or Valkey."""

    def __init__(self, folder: Path, program: str) -> None:
        super().__init__(folder)
        self.command = [program, "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self.command += ["--requirepass", SECRET]
        self.url = f"redis://:{ESCAPED_SECRET}@127.0.0.1:{self.port}"

    def with_tls(self) -> "Redis":
        """Also listens at `tls_url`, for clients that have a certificate."""
        self.certificate, self.tls_port = make_certificate(self.folder), free_port()
        self.command += ["--tls-port", self.tls_port, "--tls-key-file", "key.pem"]
        self.command += ["--tls-cert-file", self.certificate]
        self.command += ["--tls-ca-cert-file", self.certificate]
        self.identity = f"cert_file={self.certificate}&key_file={self.folder}/key.pem"
        options = f"ca_file={self.certificate}&{self.identity}"
        self.tls_url = f"rediss://:{ESCAPED_SECRET}@127.0.0.1:{self.tls_port}?{options}"
        return self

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
        self.certificate = make_certificate(folder)
        self.tls_port = free_port()
        temporaries = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid pid; events {{}}
            http {{
              log_format brief '$request_method $uri $status $body_bytes_sent';
              access_log requests brief; sendfile on;
              {"".join(f"{name}_temp_path {name};" for name in temporaries)}
              server {{
                listen 127.0.0.1:{self.port}; listen 127.0.0.1:{self.tls_port} ssl;
                ssl_certificate certificate.pem; ssl_certificate_key key.pem;
                root files; dav_methods PUT DELETE; create_full_put_path on;
                client_max_body_size 0;
                if ($http_authorization != "Bearer {SECRET}") {{ return 401; }}
                location /small/ {{ client_max_body_size 64k; }}
                location /limited/ {{ alias files/; limit_rate 50000000; }}
                location /whole/ {{ max_ranges 0; }}
              }}
            }}""")
        self.command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self.port}/{path}?token={ESCAPED_SECRET}&timeout=20s"

    def answers(self, path: str) -> list[tuple[int, int]]:
        """The status and the size of each answer to a GET of a path that starts so."""
        lines = [line.split() for line in (self.folder / "requests").read_text().splitlines()]
        ours = [line for line in lines if line[0] == "GET" and line[1].startswith(f"/{path}")]
        return [(int(line[-2]), int(line[-1])) for line in ours]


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
        self.env = s3_settings(self.port)

    def is_ready(self) -> bool:
        if not super().is_ready():
            return False
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/minio/health/cluster")
        status = connection.getresponse().status
        connection.close()
        return status == 200


class Seaweed(Server):
    """SeaweedFS, with the bucket `cache`. `env` has all that a client needs."""

    def __init__(self, folder: Path, program: str) -> None:
        super().__init__(folder)
        keys = {"accessKey": "tester", "secretKey": SECRET}
        user = {"name": "tester", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        self.command = [program, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        self.command += ["-master.telemetry=false", "-master.raftHashicorp", "-volume.max=30"]
        self.command += ["-s3", "-s3.config=s3.json", f"-s3.port={self.port}", "-s3.port.iceberg=0"]
        ports = ["master.port", "volume.port", "filer.port"]
        ports += [f"{name}.grpc" for name in [*ports, "s3.port"]]
        self.command += [f"-{name}={free_port()}" for name in ports]
        self.command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        self.env = s3_settings(self.port)

    def is_ready(self) -> bool:
        if not super().is_ready():
            return False
        s3_request(self.env, "cache", "-X", "PUT")
        upload = "-X", "PUT", "--data", "x", "-o", os.devnull, "-w", "%{http_code}"
        return s3_request(self.env, "cache/ready", *upload) == "200"
