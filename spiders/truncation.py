"""Tell a whole page from one that was cut short, where the server gives no length to check."""

from scrapy.http import Response

from replytree.spiders.client import SiteClient, TransientError

# Caches and trackers add comments and scripts after the closing tags.
_TAIL_BYTES = 16384


def is_closed(response: Response) -> bool:
    tail = response.body[-_TAIL_BYTES:].lower()
    return b"</html>" in tail or b"</body>" in tail


def is_unclosed_html(response: Response) -> bool:
    return (b"<html" in response.body[:2048].lower() or not response.body) and not is_closed(response)


async def fetch_start_page(client: SiteClient) -> Response:
    """Fetch the start page. One without closing tags counts as whole if it comes the same twice."""
    sizes = set()

    def read(response: Response) -> Response:
        if is_unclosed_html(response) and len(response.body) // 256 not in sizes:
            sizes.add(len(response.body) // 256)
            raise TransientError(f"{response.url} is cut short")
        return response

    return await client.fetch(client.options.url, read)
