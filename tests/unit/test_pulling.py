import base64
import json
from unittest import mock

import docker.errors
import pytest

from pipeline.runtime import engine

LOGIN = {"auths": {"registry.test": {"auth": base64.b64encode(b"me:word").decode()}}}


@pytest.mark.parametrize(("config", "user"), [(LOGIN, "me"), ({"credsStore": "absent"}, None)])
@pytest.mark.filterwarnings("ignore:docker-credential-absent")
def test_a_pull_has_the_login_and_outlives_a_failing_helper(config, user, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    api = mock.Mock()
    api.inspect_image.side_effect = [docker.errors.ImageNotFound(""), {"Id": "pulled"}]
    api.pull.return_value = []
    assert engine.image(api, "registry.test/php:8.0", False) == {"Id": "pulled"}
    assert api.pull.call_args.kwargs["auth_config"].get("username") == user
