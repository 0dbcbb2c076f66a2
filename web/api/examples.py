"""The examples of the API page: each route's `curl` arguments, where URL is the server's."""

EXAMPLES = {
    "POST /api/songs": """URL/api/songs --json '{"songs": [{"id": "42", "lyrics": "La la la"}]}'""",
    "GET /api/songs/{id}": "URL/api/songs/42",
    "GET /api/songs": "'URL/api/songs?q=joao+samba&status=tagged&limit=10'",
    "GET /api/changes": "'URL/api/changes?since=0'",
    "POST /api/enqueue": """URL/api/enqueue --json '{"ids": ["42"], "urgent": true}'""",
    "POST /api/retry": """URL/api/retry --json '{"reason": "missing"}'""",
    "GET /api/status": "URL/api/status",
    "GET /api/accuracy": "URL/api/accuracy",
    "GET /api/genres": "URL/api/genres",
    "GET /api/review": "'URL/api/review?queue=failed'",
    "DELETE /api/review/reservations": "-X DELETE 'URL/api/review/reservations?editor=nok'",
    "GET /api/review/song": "'URL/api/review/song?id=42'",
    "GET /api/review/counts": "URL/api/review/counts",
    "GET /api/review/genres": "URL/api/review/genres",
    "POST /api/review/labels": "URL/api/review/labels --json "
    """'{"songs": [{"id": "42", "label_revision": 0}], "genres": ["Samba"], "author": "Nok"}'""",
    "PUT /api/labels": """-X PUT URL/api/labels --json '{"id": "42", "genres": ["Lukthung"]}'""",
    "GET /api/history": "'URL/api/history?limit=10'",
    "POST /api/history/{change}/undo": """URL/api/history/1/undo --json '{"author": "Nok"}'""",
    "GET /api/excerpt": "'URL/api/excerpt?id=metal-4a&start=0.5' -o excerpt.wav",
    "POST /api/try": "URL/api/try -F audio=@song.mp3",
}
