"""Runs replicas of the application of `decant serve` on Ray Serve, behind one address.

    pip install "ray[serve]==2.61.0"
    python examples/ray_serve.py MODEL --replicas 2 --port 8080

With --address it joins a cluster that is running. Each node then needs Decant, and MODEL at the same path, unless that
is an `hf:` name, which each node downloads. That cluster's ports and usage statistics stay as its owner set them.
"""

import argparse
import ipaddress
import os
import signal
import socket
from unittest import mock

from decant.server import create_app
from fastapi import FastAPI

PARALLEL = 8  # answers that a replica makes together
QUEUE = 128  # requests that wait for a replica; more get a 503


def read_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", metavar="MODEL", help="a GGUF file, or hf:OWNER/REPOSITORY")
    parser.add_argument("--replicas", type=int, default=2, help="by default 2")
    parser.add_argument("--threads", type=int, help="of each replica; by default they share this machine's CPUs")
    parser.add_argument("--host", default="127.0.0.1", help="by default 127.0.0.1")
    parser.add_argument("--port", type=int, default=8080, help="by default 8080")
    parser.add_argument("--api-key", default=os.environ.get("DECANT_API_KEY"), help="by default $DECANT_API_KEY")
    parser.add_argument("--no-api-key", action="store_true", help="let anyone who reaches --host use the model")
    parser.add_argument("--address", help="of a Ray cluster to join, such as auto")
    flags = parser.parse_args()

    if flags.replicas < 1 or (flags.threads is not None and flags.threads < 1):
        parser.error("--replicas and --threads take 1 or more")
    if not flags.api_key and not flags.no_api_key:
        way_out = "give --api-key KEY, or --no-api-key to let anyone"
        if not is_loopback(flags.host):
            parser.error(f"--host {flags.host} lets other machines use the model; {way_out}")
        if flags.address:  # its proxy may be listening already, wherever its owner chose
            parser.error(f"--address lets other machines use the model; {way_out}")
    flags.threads = flags.threads or max(len(os.sched_getaffinity(0)) // flags.replicas, 1)
    return flags


def is_loopback(host: str) -> bool:
    return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in socket.getaddrinfo(host, None))


def own_names(flags: argparse.Namespace) -> list[str]:
    """What a request's Host may be. With a key, a web page gains nothing by pointing a name of its own here."""
    if is_loopback(flags.host):
        return [flags.host]
    return ["*"] if flags.api_key else [flags.host, socket.gethostname()]


def start_private_cluster(cpu_count: int) -> None:
    """Ray's own ports take code to run, so they stay on loopback, whatever --host is. Nothing calls out."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too, this is what keeps Ray on loopback
    os.environ["RAY_AUTH_MODE"] = "token"  # against this machine's other users
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray  # which reads those

    # With the dashboard and the statistics both off, this process would still ask the clouds' metadata addresses.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init("local", num_cpus=cpu_count, resources={"TPU": 0}, include_dashboard=False)


def keep_replica_on_loopback() -> None:
    """Each opens one more port, on every address, and Ray has no setting for it."""
    from ray.serve._private import replica

    add_port = replica.add_port_to_grpc_server
    replica.add_port_to_grpc_server = lambda server, address: add_port(server, "127.0.0.1:0")


def load(flags: argparse.Namespace, names: list[str]) -> FastAPI:
    """In each replica's process."""
    if not flags.address:
        keep_replica_on_loopback()
    return create_app(flags.model, api_key=flags.api_key, allow_hosts=names, threads=flags.threads, parallel=PARALLEL)


def serve_replicas(flags: argparse.Namespace) -> None:
    """Until Ctrl-C or SIGTERM. Ray replaces a replica that dies."""
    from ray import serve

    names = own_names(flags)
    replicas = serve.deployment(
        serve.ingress(lambda: load(flags, names))(),
        name="model",
        num_replicas=flags.replicas,
        ray_actor_options={"num_cpus": flags.threads},
        max_ongoing_requests=PARALLEL,  # a full batch; the others wait for whichever replica has room first
        max_queued_requests=QUEUE,
    )
    serve.start(proxy_location="HeadOnly", http_options={"host": flags.host, "port": flags.port})
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray's own would abort before the answers end
    try:
        serve.run(replicas.bind(), name="decant", blocking=True)
    except KeyboardInterrupt:
        pass
    finally:
        serve.delete("decant")  # which gives running answers 20 seconds to end


def main() -> None:
    flags = read_flags()
    if flags.address:
        os.environ["RAY_ADDRESS"] = flags.address
    else:
        start_private_cluster(flags.replicas * flags.threads)
    serve_replicas(flags)


if __name__ == "__main__":
    main()
