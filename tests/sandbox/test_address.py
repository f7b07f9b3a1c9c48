"""serve.url, and how replay:init finds it."""

import pytest

from tests.driver import ON_OLD
from tests.sandbox.test_apache import drafted

PAGES = f"""$path = $_SERVER['REQUEST_URI'];
if ($path === '/') echo "<a href='$site/cart'>Cart</a> <a href='https://else.test/x'>Else</a>";
elseif ($path === '/cart') var_export({ON_OLD});
else http_response_code(404);"""


@pytest.mark.parametrize(
    ("start", "url"),
    [
        (
            """$site = ''; if (empty($_SERVER['HTTPS']))
            exit(header("Location: https://$_SERVER[HTTP_HOST]$_SERVER[REQUEST_URI]"));""",
            "https://localhost",
        ),
        (
            """$site = ''; if ($_SERVER['HTTP_HOST'] !== 'shop.test:8443')
            exit(header('Location: https://shop.test:8443/'));""",
            "https://shop.test:8443",
        ),
        ("$site = 'http://www.shop.test';", "http://www.shop.test"),
        ("$site = '';", None),
    ],
)
def test_it_is_found_from_redirects_and_links(app, start, url):
    app.php("index.php", start + PAGES)
    serve, statuses = drafted(app)
    assert (serve.get("url"), statuses["/cart"]) == (url, 200)


def test_another_sites_sign_in_is_not_taken_for_it(app):
    app.php("index.php", "header('Location: https://sso.test/login');")
    app.php("open.php", "echo 'open';")
    assert "url" not in drafted(app)[0]


@pytest.mark.parametrize("url", ["shop.test", "https://shop.test/blog", "http://a:0", "http://a b"])
def test_a_bad_one_is_refused(app, url):
    app.page("echo 1;", serve={"url": url})
    assert "serve.url" in app.baseline(code=2).text
