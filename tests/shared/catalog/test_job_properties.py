"""Any order of imports, claims, faults and removals leaves each song with one current result."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from genretag.shared.catalog import JobState, Priority, jobs
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.deletion import remove_songs
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import list_song_numbers, read_songs
from genretag.shared.catalog.statistics import read_status
from genretag.shared.result import Result, TaggingOutput
from genretag.shared.song import Song
from tests.shared.catalog.fake_worker import expire_deadlines

IDS = st.sampled_from("abc")


class JobStateMachine(RuleBasedStateMachine):
    """The fake model predicts a song's lyrics as its genre, which exposes an outdated result."""

    def __init__(self, catalog):
        super().__init__()
        self.catalog, self.job_store = catalog, JobStore(catalog, 60)
        self.lyrics, self.claims = {}, []
        remove_songs(catalog, [song.id for song in read_songs(catalog)])

    @rule(id=IDS, lyrics=st.sampled_from("xyz"))
    def import_song(self, id, lyrics):
        import_songs(self.catalog, [Song(id, lyrics=lyrics)])
        self.lyrics[id] = lyrics

    @rule(id=IDS)
    def remove_song(self, id):
        if self.lyrics.pop(id, None):
            remove_songs(self.catalog, [id])

    @rule(retag_all=st.booleans())
    def queue_and_claim(self, retag_all=False):
        list(jobs.queue_waiting_jobs(self.catalog, (JobState.NEW, JobState.CANCELLED)))
        if retag_all:
            list(jobs.queue_all_songs(self.catalog, Priority.RETAG, None))
        self.claims.append(
            self.job_store.claim_jobs(list_song_numbers(self.catalog), "v1", include_retries=True)
        )

    @rule(oldest=st.booleans(), action=st.sampled_from(["finish", "finish", "defer", "release"]))
    def complete_claim(self, oldest=True, action="finish"):
        if not self.claims:
            return
        claim = self.claims.pop(0 if oldest else -1)
        claimed_songs = {job.number: job.song for job in claim.jobs}
        if action == "finish":
            results = {
                n: Result(s.id, "tagged", (s.lyrics,), model="v1") for n, s in claimed_songs.items()
            }
            self.job_store.finish_jobs(
                claim, {n: TaggingOutput(result) for n, result in results.items()}
            )
        elif action == "defer":
            self.job_store.defer_jobs(claim, {"down": list(claimed_songs)})
        else:
            self.job_store.release_jobs(claim, list(claimed_songs))

    @rule()
    def expire_and_requeue_jobs(self):
        expire_deadlines(self.catalog)
        list(jobs.requeue_expired_jobs(self.catalog))

    @rule()
    def cancel_backlog(self):
        jobs.cancel_jobs(self.catalog, [Priority.NEW, Priority.RETAG])

    @invariant()
    def check_results_are_current(self):
        results_by_id = {result.id: result for result in read_results(self.catalog)}
        assert results_by_id.keys() == self.lyrics.keys()
        for id, result in results_by_id.items():
            assert result.status == "pending" or result.predicted == (self.lyrics[id],)

    def teardown(self):
        """No song is lost, even if every worker with a claim died."""
        self.claims.clear()
        self.expire_and_requeue_jobs()
        self.queue_and_claim()
        self.complete_claim()
        status = read_status(self.catalog, "v1")
        assert (status.songs, status.tagged) == (len(self.lyrics),) * 2
        assert not any(status.backlog.jobs.values())
        self.check_results_are_current()


def test_every_song_ends_with_one_current_result(catalog):
    hypothesis_settings = settings(max_examples=30, stateful_step_count=25)
    run_state_machine_as_test(lambda: JobStateMachine(catalog), settings=hypothesis_settings)
