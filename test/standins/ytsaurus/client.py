"""The official Python client, set up for tests."""

from yt.wrapper import YtClient


def official_client(proxy: str, token: str) -> YtClient:
    """A client that stays with the given proxy and fails at once where it would retry for minutes."""
    no_retries = {"enable": False, "count": 1}
    config = {
        "apply_remote_patch_at_start": False,
        "proxy": {"enable_proxy_discovery": False, "retries": no_retries},
        "dynamic_table_retries": no_retries,
        "write_retries": no_retries,
        "read_retries": no_retries,
        "tablets_check_interval": 20,
    }
    return YtClient(proxy, token=token, config=config)
