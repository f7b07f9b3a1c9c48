def test_a_sequences_headers_go_on_after_it_and_a_secret_field_is_hidden(app):
    app.php(
        "index.php",
        'echo "token=abc [", @$_SERVER["HTTP_X_KEY"], "] [", @$_SERVER["HTTP_X_PLAIN"], "]";'
        'echo @$_POST["p"];',
    )
    first = {"method": "POST", "path": "/", "form": {"p": "w0rd&more"}, "secret": "p"}
    first["capture"] = {"token": r"token=(\w+)"}
    headers = {"X-Key": "{{token}}", "X-Plain": "1"}
    app.requests(
        sequences=[
            {"name": "in", "headers": headers, "requests": [first, {"path": "/"}]},
            {"after": "in", "fresh": True, "requests": [{"path": "/"}]},
            {"requests": [{"path": "/"}]},
        ]
    )
    app.baseline()
    assert [body.removeprefix("token=abc ") for body in app.bodies()] == [
        "[] [1]HIDDEN_PASSWORD",
        "[abc] [1]",
        "[abc] [1]",
        "[] []",
    ]
