"""Runs LiteLLM with Presidio in front of a model, on loopback: gateway.py MODEL_URL CA_FILE

It prints `ready URL` and then becomes a `sleep`, so that its own memory does not count against the
peer. To end them all, kill its process group.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

# Those nearest to Cloister's kinds. Looking for all of Presidio's would take it longer.
ENTITIES = (
    "PERSON",
    "EMAIL_ADDRESS",
    "PHONE_NUMBER",
    "LOCATION",
    "CREDIT_CARD",
    "IBAN_CODE",
    "US_SSN",
    "IP_ADDRESS",
)

ENVIRONMENT = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
    "LITELLM_TELEMETRY_DISABLED": "true",
    # There is a worker for each core, so further threads would only compete.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Each of these would otherwise be downloaded.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "",
    "TLDEXTRACT_CACHE": "tldextract",
    "HF_HUB_OFFLINE": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}

START_SECONDS = 300


def settings(model: str, presidio: str) -> dict[str, object]:
    """Masks the question and restores the answer, as Cloister does, and does not scan the answer."""
    upstream = {"model": "openai/scripted", "api_base": f"{model}/v1", "api_key": "none"}
    guardrail = {
        "guardrail": "presidio",
        "mode": "pre_call",
        "default_on": True,
        "output_parse_pii": True,
        "presidio_filter_scope": "input",
        "presidio_analyzer_api_base": presidio,
        "presidio_anonymizer_api_base": presidio,
        "pii_entities_config": dict.fromkeys(ENTITIES, "MASK"),
    }
    return {
        "model_list": [{"model_name": "scripted", "litellm_params": upstream}],
        "guardrails": [{"guardrail_name": "presidio", "litellm_params": guardrail}],
        "general_settings": {"master_key": "sk-key"},
    }


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def serve(command: str, port: int, environment: dict[str, str]) -> None:
    """Starts a program of this Python's, and waits until it listens on `port`."""
    program, *options = command.split()
    path = Path(sys.executable).with_name(program)
    server = subprocess.Popen([path, *options], env=environment, stdout=sys.stderr)
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    sys.exit(f"error: {program} did not start")


def main(model: str, ca: str) -> None:
    # The spaCy model lies beside the virtual environment.
    modules = [Path(__file__).parent, Path(sys.prefix).with_name("spacy")]
    path = os.pathsep.join(map(str, modules))
    environment = {**ENVIRONMENT, "PYTHONPATH": path, "SSL_CERT_FILE": ca}

    port, cores = free_port(), len(os.sched_getaffinity(0))
    options = f"--bind 127.0.0.1:{port} --workers {cores} --preload"
    serve(f"gunicorn {options} presidio_service:app", port, environment)
    Path("litellm.yaml").write_text(json.dumps(settings(model, f"http://127.0.0.1:{port}")))

    # Presidio is the bottleneck, so a second worker here would only take memory.
    port = free_port()
    serve(f"litellm --config litellm.yaml --host 127.0.0.1 --port {port}", port, environment)
    print(f"ready http://127.0.0.1:{port}/v1", flush=True)
    os.execvp("sleep", ["sleep", "infinity"])


if __name__ == "__main__":
    main(*sys.argv[1:])
