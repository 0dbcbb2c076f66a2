--
-- PostgreSQL database dump
--



SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: genretag_alembic_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_alembic_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: genretag_genres; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_genres (
    key text NOT NULL,
    name text NOT NULL,
    parent text,
    listed boolean NOT NULL
);


--
-- Name: genretag_jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_jobs (
    song bigint NOT NULL,
    state text NOT NULL,
    priority smallint NOT NULL,
    model_digest text,
    token text,
    attempts smallint DEFAULT '0'::smallint NOT NULL,
    deferrals integer DEFAULT 0 NOT NULL,
    reason text,
    queued_at double precision,
    due_at double precision
);


--
-- Name: genretag_meta; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_meta (
    key text NOT NULL,
    value text NOT NULL
);


--
-- Name: genretag_parked; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_parked (
    id text NOT NULL,
    stated_labels text,
    corrected_labels text NOT NULL
);


--
-- Name: genretag_results; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_results (
    song bigint NOT NULL,
    status text NOT NULL,
    model text NOT NULL,
    model_digest text NOT NULL,
    tagged_at double precision NOT NULL,
    reason text,
    language text,
    used text NOT NULL,
    predicted text NOT NULL,
    scores text,
    audio_fingerprint text,
    lyrics_fingerprint text,
    embedding_key text,
    embedding bytea
);


--
-- Name: genretag_songs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_songs (
    number bigint NOT NULL,
    id text NOT NULL,
    audio_root text,
    audio_key text,
    audio_fingerprint text,
    lyrics_fingerprint text,
    language text,
    labels text,
    artist text,
    title text,
    lyrics text,
    stated_labels text,
    corrected_labels text,
    scan text,
    row_key text,
    source integer,
    artist_key text COLLATE pg_catalog."C"
);


--
-- Name: genretag_sources; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_sources (
    number integer NOT NULL,
    name text NOT NULL,
    definition text NOT NULL,
    problem text,
    token text,
    synced_at double precision,
    written_at double precision,
    due_at double precision,
    released_at double precision
);


--
-- Name: genretag_sources_number_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.genretag_sources_number_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: genretag_sources_number_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.genretag_sources_number_seq OWNED BY public.genretag_sources.number;


--
-- Name: genretag_tags; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.genretag_tags AS
 SELECT s.id,
    COALESCE(r.status, 'pending'::text) AS status,
    ((COALESCE(s.labels, r.predicted, '[]'::text))::jsonb ->> 0) AS genre,
    (COALESCE(s.labels, r.predicted, '[]'::text))::jsonb AS genres,
        CASE
            WHEN (s.labels IS NULL) THEN 'model'::text
            ELSE 'people'::text
        END AS source,
    (COALESCE(r.predicted, '[]'::text))::jsonb AS predicted,
    (COALESCE(s.labels, '[]'::text))::jsonb AS labels,
    (r.scores)::jsonb AS scores,
    COALESCE(s.language, r.language) AS language,
    r.model,
        CASE
            WHEN (r.status <> 'pending'::text) THEN r.reason
            ELSE NULL::text
        END AS reason,
    to_timestamp(r.tagged_at) AS tagged_at
   FROM (public.genretag_songs s
     LEFT JOIN public.genretag_results r ON ((r.song = s.number)));


--
-- Name: genretag_workers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_workers (
    name text NOT NULL,
    model text NOT NULL,
    device text NOT NULL,
    expires_at double precision NOT NULL
);


--
-- Name: genretag_written; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.genretag_written (
    id text NOT NULL,
    target text NOT NULL,
    value text NOT NULL,
    by_model boolean NOT NULL,
    confirmed boolean NOT NULL
);


--
-- Name: tracks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tracks (
    id integer NOT NULL,
    file text,
    artist text,
    genres text,
    tag character varying(60)
);


--
-- Name: genretag_sources number; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_sources ALTER COLUMN number SET DEFAULT nextval('public.genretag_sources_number_seq'::regclass);


--
-- Data for Name: genretag_alembic_version; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_alembic_version (version_num) VALUES ('0003');


--
-- Data for Name: genretag_genres; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('lukthung', 'Lukthung', 'Thai Country', true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('ลูกทุ่ง', 'Lukthung', 'Thai Country', true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('morlam', 'Mor Lam', 'Thai Country', true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('หมอลํา', 'Mor Lam', 'Thai Country', true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('samba', 'Samba', 'Música Brasileira', true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('sambaderoda', 'Samba', 'Música Brasileira', true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('forro', 'Forró', 'Música Brasileira', true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('thaicountry', 'Thai Country', NULL, true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('musicabrasileira', 'Música Brasileira', NULL, true);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('pop', 'Pop', NULL, false);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('hiphop', 'Hip Hop', NULL, false);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('jazz', 'Jazz', NULL, false);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('metal', 'Metal', NULL, false);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('punk', 'Punk', NULL, false);
INSERT INTO public.genretag_genres (key, name, parent, listed) VALUES ('blues', 'Blues', NULL, false);


--
-- Data for Name: genretag_jobs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (27, 'cancelled', 1, NULL, NULL, 0, 0, NULL, 1799360232.741205, NULL);
INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (28, 'queued', 1, NULL, NULL, 0, 0, NULL, 1799360232.819186, NULL);
INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (29, 'queued', 0, NULL, NULL, 0, 0, NULL, 1799360232.867686, NULL);
INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (30, 'running', 1, NULL, '2c01818028384d77', 1, 0, NULL, 1799360232.903678, 1799360233.950045);
INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (31, 'deferred', 1, NULL, NULL, 0, 1, '/music/incoming is missing or empty. Mount it, or map it with GENRETAG_ROOT_MAP.', 1799360232.935023, 1799360233.98471);
INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (1, 'queued', 2, '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', NULL, 0, 0, NULL, 1799360233.005685, NULL);
INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (2, 'queued', 2, '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', NULL, 0, 0, NULL, 1799360233.005685, NULL);
INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (32, 'new', 1, NULL, NULL, 0, 0, NULL, NULL, NULL);
INSERT INTO public.genretag_jobs (song, state, priority, model_digest, token, attempts, deferrals, reason, queued_at, due_at) VALUES (8, 'new', 1, NULL, NULL, 0, 0, NULL, NULL, NULL);


--
-- Data for Name: genretag_meta; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_meta (key, value) VALUES ('id', 'f988fa0b148e');
INSERT INTO public.genretag_meta (key, value) VALUES ('root cf71576c313e662a', '/music/library');
INSERT INTO public.genretag_meta (key, value) VALUES ('root 4f9a0e210cc3d2cd', '/music/incoming');
INSERT INTO public.genretag_meta (key, value) VALUES ('root df754714f44d4885', '/music/tagged');
INSERT INTO public.genretag_meta (key, value) VALUES ('songs', '31');


--
-- Data for Name: genretag_parked; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_parked (id, stated_labels, corrected_labels) VALUES ('7', '["Pop"]', '["Blues"]');


--
-- Data for Name: genretag_results; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (1, 'tagged', 'v1', 'f86a1dd53b2db8bf1dcbd0d6706720db709117e403c8d87f6c2ac03dfcac0098', 1799360206.721385, NULL, NULL, '["audio"]', '["Country"]', '{"Blues":0.0543,"Classical":0.1836,"Country":0.4124,"Electronic":0.0233,"Folk":0.1576,"Hip Hop":0.0008,"Jazz":0.0289,"Latin":0.0054,"Metal":0.0244,"Pop":0.0675,"Punk":0.0105,"Reggae":0.0035,"Rock":0.0153,"Soul":0.0125}', 'b8f4848d90d1767d', NULL, 'af6728189fbbfd62', '\xbf3511b0d63367b4e63e2d3819ac2836043472b16f3c034128af09b28fb5aeb950b3ceb4893e22b0c8b28537053901b8f7b954301b2402b1da3d8fb14a3d733ad5bb23b0d5a766b4fe3c5c36fab51f35983efab783b458b3cdb478b0c8af0ab217b430b6c3b0e82cb0b3aa3ba0b482b9aeb4dbb5a2b47531bc356f3843b663b4bfb4ff2ea9b25cb06bb379b6633bc52d35b5fb3c07b63735593e134000b38bb36f3bf4b2cb3a443a72b92e3ae0b3343b5123eeb1384017b6cd3f5b3717b75ab561b753b7c2af15b4a4b527afa1b1483a0aacacb391b62a3cb2b341b3a3357534c3b6cc4051b491b5d7b4d5314b36a2af0ab11cba283938b77fb7d23d7bb6ab3a7caef2b94e3ec038d8b6bfae992990b655b5ea4143b4f4a991366db5b940ec38b33a8a3a6635f9b0253af93f513a413548b40cb91ab1f8b41ab1fd30b13668b372b8eab648b293392eb14b376caefbb92a3decaff7b90eb5333ca6b5183461bbe6acffb40abbea38b4b86428893cc63ee73cb5b8a4b32cb7c2b1ceb84bb96bb17bb305b2c53a40b4753bbbb62cb4b2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (2, 'tagged', 'v1', 'f86a1dd53b2db8bf1dcbd0d6706720db709117e403c8d87f6c2ac03dfcac0098', 1799360206.721385, NULL, NULL, '["audio"]', '["Electronic"]', '{"Blues":0.0,"Classical":0.0054,"Country":0.0,"Electronic":0.9091,"Folk":0.0006,"Hip Hop":0.0006,"Jazz":0.0009,"Latin":0.0004,"Metal":0.0717,"Pop":0.0057,"Punk":0.0036,"Reggae":0.0016,"Rock":0.0004,"Soul":0.0}', '362e53b87fce45cc', NULL, 'af6728189fbbfd62', '\xabb111b08fb467b4bdb4c83c1eb40832ebacbc41feb4d43728af09b28fb5333d50b38f3a9d3a93b5c8b2aab822b52c308c3443ba5838bd39d63e8fb13db271ac7bac23b01141133b94b5b43bfab5e3b1453cb72183b41740cdb4a7b3903d463417b430b6273cecb1b0b360ac6eb1ad37aeb4dbb5dab4e8b4ffb3dfb443b663b4bfb452b38e395cb06bb379b6ff3755b435b56b4307b67e42bfb9543400b38bb3ff3ff4b21c41224272b91940e0b34c41b73b0034a642073b9ab0e6a517b7d63a303953b7c2af492e413d27aff634e3b40aacacb391b64bb2b2b39a4037397534dfb439b451b48f31d7b4914057b6003e0ab11cbafd3d38b76cb3a2ba7bb65d327caef2b9303dedb2d232bfae36bb17ad55b5d0b843b448b3f9316db5d4428f4155b9ac3e6635f9b0c0b121402640593b48b4f6371c41f8b4d51a173c6e40c1402cb54e3948b2d73b2eb1feb36caed5b4deb17db530b1993fd2b3b333183434b8e6acb83f0abb1e3287b4d33cf8367c38ad36b9bcf33c2cb7c2b1ceb85c35fd2e7bb305b2f63440b411405f3dd02db2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (3, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, 'th', '["audio","lyrics"]', '["Lukthung"]', '{"Lukthung":0.8308,"Metal":0.0607,"Samba":0.1085}', 'b8f4848d90d1767d', 'bdae3b1d430a6ea9', 'af6728189fbbfd62', '\xbf3511b0d63367b4e63e2d3819ac2836043472b16f3c034128af09b28fb5aeb950b3ceb4893e22b0c8b28537053901b8f7b954301b2402b1da3d8fb14a3d733ad5bb23b0d5a766b4fe3c5c36fab51f35983efab783b458b3cdb478b0c8af0ab217b430b6c3b0e82cb0b3aa3ba0b482b9aeb4dbb5a2b47531bc356f3843b663b4bfb4ff2ea9b25cb06bb379b6633bc52d35b5fb3c07b63735593e134000b38bb36f3bf4b2cb3a443a72b92e3ae0b3343b5123eeb1384017b6cd3f5b3717b75ab561b753b7c2af15b4a4b527afa1b1483a0aacacb391b62a3cb2b341b3a3357534c3b6cc4051b491b5d7b4d5314b36a2af0ab11cba283938b77fb7d23d7bb6ab3a7caef2b94e3ec038d8b6bfae992990b655b5ea4143b4f4a991366db5b940ec38b33a8a3a6635f9b0253af93f513a413548b40cb91ab1f8b41ab1fd30b13668b372b8eab648b293392eb14b376caefbb92a3decaff7b90eb5333ca6b5183461bbe6acffb40abbea38b4b86428893cc63ee73cb5b8a4b32cb7c2b1ceb84bb96bb17bb305b2c53a40b4753bbbb62cb4b2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (4, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, 'pt', '["audio","lyrics"]', '["Samba"]', '{"Lukthung":0.0385,"Metal":0.035,"Samba":0.9265}', '9b702a9ff89f2c24', '60d45bc2c4e4d812', 'af6728189fbbfd62', '\xabb111b001b267b4b93ce73b1eb4733bebace338613bdb3e28af09b28fb5a33d50b3ceb40c3893b55e3a644122b5e9b2602a43baed330a39943e8fb12241b3b3583b23b084a966b436364240fab52a333e40fab783b4f13c4b245a3bc8afaa3717b430b6c3b0ecb1b0b35eb3a0b409baaeb4dbb5dab4e8b4ffb344385cb263b4bfb4983ba9b2d3386bb379b6613a55b435b5583d07b60240bfb9b53e00b38bb34e3ff4b2833d4b3499b0f140e0b38440283ceeb1943eefb29ab0f83b17b75ab5603653b7c2af0336b03a27af0d3ef1390aacacb3c43bd1b1b2b341b39db475342c40fb388fae91b5d7b4954104b2f6a80ab11cba783989b5c2b8a2ba7bb6702f7cae5fb0e83eae3ad8b6bfae36bb53b355b5304043b448b3d6b76db53342d04055b91d3e6635f9b0143ec33e853f022c48b40cb91ab1f8b41ab123b2d63b13330cba7bb548b26e3d2eb1feb36caefbb9c8add1b57b3403b4002fa6b5183461bbe6accb330abb78b4b4b81b3dcc3796b08335b9bca4b32cb7c2b1ceb89e2f1eac7bb305b2394040b4ee42d9b42cb4b2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (5, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, NULL, '["audio"]', '["Metal"]', '{"Lukthung":0.0898,"Metal":0.8035,"Samba":0.1067}', '362e53b87fce45cc', NULL, 'af6728189fbbfd62', '\xabb111b08fb467b4a7b53f3d1eb4c135ebac5841ca31993c28af09b28fb5953550b3dc3c143993b51caf43b622b538318c3443ba5838423ecf3d8fb13dabb3b3743823b0b440153a94b5883cfab51131f63cb43c83b4173fcdb4a7b33f40583d17b430b6563eecb1b0b35eb3a0b46a3eaeb4a4b4dab4e8b4ffb3dfb443b663b4bfb452b3483c5cb049b079b6153955b435b55a4307b66940bfb9d13500b38bb3af3ff4b2f94091404db44c3fe0b387407f3b7fadf140803c9ab0a53417b753391a392f30c2afae3c9a3e27afa1b1e3b40aacacb391b64bb2b2b353406c3d75345fb639b451b4b73dd7b4404057b62e340ab11cbadf3938b7f43567b8b0b5bd357caef2b9db3b5436dd39bfae72315f3c55b5d0b843b448b3d6b7d034da419e4055b96c386635f9b0c7affd3f0a3fdd3d48b44137d33ff8b475b06f3f703e3a4119b2fc3448b23b3a2eb1feb36cae25b7deb1aab36d35ab40d2b38a391834272ce6ac793c32b078b4b4b8be3e56b596b096b504bc4c3f2cb7c2b106b65c35c5a97bb305b2f23440b4063d943afeacb2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (6, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, 'en', '["audio","lyrics"]', '["Metal"]', '{"Lukthung":0.0521,"Metal":0.8577,"Samba":0.0902}', '362e53b87fce45cc', 'f07117fb95094fb5', 'af6728189fbbfd62', '\xabb111b08fb467b4a7b53f3d1eb4c135ebac5841ca31993c28af09b28fb5953550b3dc3c143993b51caf43b622b538318c3443ba5838423ecf3d8fb13cabb3b3743823b0b440153a94b5883cfab51131f63cb43c83b4173fcdb4a7b33f40583d17b430b6563eecb1b0b35eb3a0b46a3eaeb4a4b4dab4e8b4ffb3dfb443b663b4bfb452b3483c5cb049b079b6153955b435b55a4307b66940bfb9d13500b38bb3af3ff4b2f94091404db44c3fe0b387407f3b7fadf140803c9ab0a53417b753391a392f30c2afae3c9a3e27afa1b1e3b40aacacb391b64bb2b2b353406c3d75345fb639b451b4b73dd7b4404057b62e340ab11cbadf3938b7f43567b8b0b5bd357caef2b9db3b5436dd39bfae72315f3c55b5d0b843b448b3d6b7d034da419e4055b96c386635f9b0c7affd3f0a3fdd3d48b44137d33ff8b475b06f3f703e3a4119b2fc3448b23b3a2eb1feb36cae25b7deb1aab36d35ab40d2b38a391834272ce6ac793c32b078b4b4b8be3e56b596b096b504bc4c3f2cb7c2b106b65c35c5a97bb305b2f23440b4063d943afeacb2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (7, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, 'pt', '["lyrics"]', '["Samba"]', '{"Lukthung":0.0429,"Metal":0.0483,"Samba":0.9088}', NULL, '60d45bc2c4e4d812', NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (9, 'undecided', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the model knows too few words of the lyrics', 'ru', '[]', '[]', NULL, NULL, 'bd0f217eb227950d', NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (10, 'undecided', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the song has no audio or lyrics, which this model needs', NULL, '[]', '[]', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (11, 'failed', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the audio file is missing', NULL, '[]', '[]', NULL, '04eb296ce8a4d423', NULL, NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (12, 'failed', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the audio file is empty', NULL, '[]', '[]', NULL, '6669a21dc87a95ac', NULL, NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (13, 'failed', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the audio file is unreadable: it is damaged, or not a known audio format', NULL, '[]', '[]', NULL, 'd5518b3a493ab8ba', NULL, NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (14, 'failed', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the audio is not a regular file', NULL, '[]', '[]', NULL, 'c53f2dbe6d800716', NULL, NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (15, 'undecided', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the audio is silent', NULL, '[]', '[]', NULL, '23e86e2ec0609a0c', NULL, NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (16, 'undecided', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the audio is shorter than 0.5 s', NULL, '[]', '[]', NULL, 'b7fc2bd996540d32', NULL, NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (17, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, 'the audio file is unreadable: it is damaged, or not a known audio format', 'th', '["lyrics"]', '["Lukthung"]', '{"Lukthung":0.89,"Metal":0.0398,"Samba":0.0703}', 'd5518b3a493ab8ba', 'bdae3b1d430a6ea9', NULL, NULL);
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (18, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, 'th', '["audio","lyrics"]', '["Lukthung"]', '{"Lukthung":0.9114,"Metal":0.0301,"Samba":0.0584}', 'fb7b7f381f20326d', 'bdae3b1d430a6ea9', 'af6728189fbbfd62', '\x0d3a11b02b2e67b4e13fc7351538f53af435a3b4843d234128af09b28fb50fbb50b3ceb4353dd7a28caf4d3a7b3a01b855bc6f318f3202b16c3d8fb1763c6439d5bb23b0ffb166b4453b6437fab5e2a7093dfab783b458b3cdb4a7b3c8af23aa17b412b5c3b0ecb1b0b30c3aa0b4bdb8aeb4dbb5dab4d0344aad783943b663b4bfb44739a9b25cb06bb379b6b236f63235b5243c07b6032e0b3ecb3f00b358301139f4b26a3a7b3672b92631e0b3423969b5eeb1534035b6ab40913817b75ab50eb853b7c2af36b1a4b527afa1b1e1380aacacb391b6c436b2b341b3ed397534c3b67c40b63391b5d7b4cfb01636a2af0ab11cba463238b78cb6143a7bb6e8347cae89b1e73d323dd8b6bfae14b790b655b572418420c1319b2e6db50e410e39523640346635f9b0173904401c3c4e3348b40cb91ab1f8b41ab1e020303568b3c9b60cb648b2ab3a2eb165386cae11b95c3dcaa88eb80eb5893ca6b5183461bbe6acffb40abbb838b4b8fc35a2399d3ec83caeb9a4b32cb7c2b1ceb873abe52e7bb305b2473940b44d36bbb62cb433b0');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (19, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, NULL, '["audio"]', '["Lukthung"]', '{"Lukthung":0.8947,"Metal":0.0517,"Samba":0.0536}', 'b8f4848d90d1767d', NULL, 'af6728189fbbfd62', '\xc42d11b0a7b067b48b3c202fd8323120ebac8430133bdf4128af09b28fb532ba50b3ceb4b23c9ba256ae5536813501b8c1ba70300738e033cd3d8fb1bf3b2a38d5bb23b0863866b45b36703afab5e3b1303ffab783b458b3cdb4a7b3c8afbb2d17b430b6c3b0ecb1b0b33838a0b441b6aeb4dbb5dab418b1a6b26b2d43b663b4bfb4ebb2a9b25cb06bb379b6693772ab35b5643e07b65b2e3b3ccd3d00b39eaeae33f4b2d53c563b72b95bafe0b3a33569b5eeb12c3e35b6223d083717b75ab5beb953b7c2af0d1e133027afa1b1c0370aacacb391b6673cb2b341b326337534c3b63d3fdc2d91b5d7b4cfb05535a2af0ab11cba96a538b7c2b8c4307bb6313c7caef2b97d3d6e3bd8b6bfae21bbb8b355b5264112ad70324ab76db5fc409c34f43aec396635f9b0c439a93f9d3bec3b48b40cb91ab1f8b41ab1292f143468b355b64ab448b29c352eb1e4306caeccb8cf382a39c1b88fb03938a6b5183461bbe6acffb40abb0e38b4b8ea361439623cd33c5cbca4b32cb7c2b1ceb869bc92357bb305b2d1b840b4ee36bbb62cb45cb1');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (20, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, NULL, '["audio"]', '["Samba"]', '{"Lukthung":0.0401,"Metal":0.0425,"Samba":0.9175}', '9b702a9ff89f2c24', NULL, 'af6728189fbbfd62', '\xabb111b08fb467b46939d23b1eb47b3cebac713bc73c983f28af09b28fb5323e50b3ceb4753693b52638b04122b570b48c3443ba5838713dd43e8fb1e740b3b39d3b23b0ac2900b001392941fab5b334c540fab783b4c83d82b1173c361fb33c17b430b69cb0ecb1b0b35eb3a0b409baaeb4dbb5dab4e8b4ffb3a53243b663b4bfb47738a9b27436f22d79b6143b55b435b5703e07b6814074b29f3d00b38bb37e3ef4b28a3ed331b736c540e0b32c41ce3eeeb1223e34b29ab0ac3c17b75ab51f3853b78a35d53b1d3b27af103fc1380aacacb303389d34b2b3a53390b6753447414a2251b491b5d7b4ae4157b6a2af0ab11cba9e39fe29c2b8a2ba7bb6b32e7caeeb316d3fb73ad8b6bfae36bb50b355b53d4043b448b3d6b77bb34d42124155b9c13d6635f9b02b3f103ee93fe3b148b40cb9bc36f8b41ab1d82b1e3c8a380cba51b448b2bc3c2eb1feb36caefbb9deb1d1b5c03dae2fd2b3a6b5183461bbe6acb8360abb78b4b4b8e83ecb3796b03e36b9bca4b32cb7c2b1ceb8c4b5d6b47bb305b22b4040b497434534a5b0b2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (21, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, NULL, '["audio"]', '["Metal"]', '{"Lukthung":0.0451,"Metal":0.8853,"Samba":0.0696}', '362e53b87fce45cc', NULL, 'af6728189fbbfd62', '\xabb111b08fb467b4bdb4c83c1eb40832ebacbc41feb4d43728af09b28fb5333d50b38f3a9d3a93b5c8b2aab822b52c308c3443ba5838bd39d63e8fb13eb271ac7bac23b01141133b94b5b43bfab5e3b1453cb72183b41740cdb4a7b3903d463417b430b6273cecb1b0b360ac6eb1ad37aeb4dbb5dab4e8b4ffb3dfb443b663b4bfb452b38e395cb06bb379b6ff3755b435b56b4307b67e42bfb9543400b38bb3ff3ff4b21c41224272b91940e0b34c41b73b0034a642073b9ab0e6a517b7d63a303953b7c2af492e413d27aff634e3b40aacacb391b64bb2b2b39a4037397534dfb439b451b48f31d7b4914057b6003e0ab11cbafd3d38b76cb3a2ba7bb65d327caef2b9303dedb2d232bfae36bb17ad55b5d0b843b448b3f9316db5d4428f4155b9ac3e6635f9b0c0b121402640593b48b4f6371c41f8b4d61a173c6e40c1402cb54e3948b2d73b2eb1feb36caed5b4deb17db530b1993fd2b3b333183434b8e6acb83f0abb1e3287b4d33cf8367c38ad36b9bcf33c2cb7c2b1ceb85c35fd2e7bb305b2f63440b411405f3dd02db2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (22, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, NULL, '["audio"]', '["Lukthung"]', '{"Lukthung":0.8947,"Metal":0.0517,"Samba":0.0536}', 'b8f4848d90d1767d', NULL, 'af6728189fbbfd62', '\xc42d11b0a7b067b48b3c202fd8323120ebac8430133bdf4128af09b28fb532ba50b3ceb4b23c9ba256ae5536813501b8c1ba70300738e033cd3d8fb1bf3b2a38d5bb23b0863866b45b36703afab5e3b1303ffab783b458b3cdb4a7b3c8afbb2d17b430b6c3b0ecb1b0b33838a0b441b6aeb4dbb5dab418b1a6b26b2d43b663b4bfb4ebb2a9b25cb06bb379b6693772ab35b5643e07b65b2e3b3ccd3d00b39eaeae33f4b2d53c563b72b95bafe0b3a33569b5eeb12c3e35b6223d083717b75ab5beb953b7c2af0d1e133027afa1b1c0370aacacb391b6673cb2b341b326337534c3b63d3fdc2d91b5d7b4cfb05535a2af0ab11cba96a538b7c2b8c4307bb6313c7caef2b97d3d6e3bd8b6bfae21bbb8b355b5264112ad70324ab76db5fc409c34f43aec396635f9b0c439a93f9d3bec3b48b40cb91ab1f8b41ab1292f143468b355b64ab448b29c352eb1e4306caeccb8cf382a39c1b88fb03938a6b5183461bbe6acffb40abb0e38b4b8ea361439623cd33c5cbca4b32cb7c2b1ceb869bc92357bb305b2d1b840b4ee36bbb62cb45cb1');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (23, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, NULL, '["audio"]', '["Samba"]', '{"Lukthung":0.0401,"Metal":0.0425,"Samba":0.9175}', '9b702a9ff89f2c24', NULL, 'af6728189fbbfd62', '\xabb111b08fb467b46939d23b1eb47b3cebac713bc73c983f28af09b28fb5323e50b3ceb4753693b52638b04122b570b48c3443ba5838713dd43e8fb1e740b3b39d3b23b0ac2900b001392941fab5b334c540fab783b4c83d82b1173c361fb33c17b430b69cb0ecb1b0b35eb3a0b409baaeb4dbb5dab4e8b4ffb3a53243b663b4bfb47738a9b27436f22d79b6143b55b435b5703e07b6814074b29f3d00b38bb37e3ef4b28a3ed331b736c540e0b32c41ce3eeeb1223e34b29ab0ac3c17b75ab51f3853b78a35d53b1d3b27af103fc1380aacacb303389d34b2b3a53390b6753447414a2251b491b5d7b4ae4157b6a2af0ab11cba9e39fe29c2b8a2ba7bb6b32e7caeeb316d3fb73ad8b6bfae36bb50b355b53d4043b448b3d6b77bb34d42124155b9c13d6635f9b02b3f103ee93fe3b148b40cb9bc36f8b41ab1d82b1e3c8a380cba51b448b2bc3c2eb1feb36caefbb9deb1d1b5c03dae2fd2b3a6b5183461bbe6acb8360abb78b4b4b8e83ecb3796b03e36b9bca4b32cb7c2b1ceb8c4b5d6b47bb305b22b4040b497434534a5b0b2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (25, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, NULL, '["audio"]', '["Samba"]', '{"Lukthung":0.0401,"Metal":0.0425,"Samba":0.9175}', '9b702a9ff89f2c24', NULL, 'af6728189fbbfd62', '\xabb111b08fb467b46939d23b1eb47b3cebac713bc73c983f28af09b28fb5323e50b3ceb4753693b52638b04122b570b48c3443ba5838713dd43e8fb1e740b3b39d3b23b0ac2900b001392941fab5b334c540fab783b4c83d82b1173c361fb33c17b430b69cb0ecb1b0b35eb3a0b409baaeb4dbb5dab4e8b4ffb3a53243b663b4bfb47738a9b27436f22d79b6143b55b435b5703e07b6814074b29f3d00b38bb37e3ef4b28a3ed331b736c540e0b32c41ce3eeeb1223e34b29ab0ac3c17b75ab51f3853b78a35d53b1d3b27af103fc1380aacacb303389d34b2b3a53390b6753447414a2251b491b5d7b4ae4157b6a2af0ab11cba9e39fe29c2b8a2ba7bb6b32e7caeeb316d3fb73ad8b6bfae36bb50b355b53d4043b448b3d6b77bb34d42124155b9c13d6635f9b02b3f103ee93fe3b148b40cb9bc36f8b41ab1d82b1e3c8a380cba51b448b2bc3c2eb1feb36caefbb9deb1d1b5c03dae2fd2b3a6b5183461bbe6acb8360abb78b4b4b8e83ecb3796b03e36b9bca4b32cb7c2b1ceb8c4b5d6b47bb305b22b4040b497434534a5b0b2b4');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (26, 'tagged', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, NULL, '["audio"]', '["Lukthung"]', '{"Lukthung":0.8947,"Metal":0.0517,"Samba":0.0536}', 'b8f4848d90d1767d', NULL, 'af6728189fbbfd62', '\xc42d11b0a7b067b48b3c202fd8323120ebac8430133bdf4128af09b28fb532ba50b3ceb4b23c9ba256ae5536813501b8c1ba70300738e033cd3d8fb1bf3b2a38d5bb23b0863866b45b36703afab5e3b1303ffab783b458b3cdb4a7b3c8afbb2d17b430b6c3b0ecb1b0b33838a0b441b6aeb4dbb5dab418b1a6b26b2d43b663b4bfb4ebb2a9b25cb06bb379b6693772ab35b5643e07b65b2e3b3ccd3d00b39eaeae33f4b2d53c563b72b95bafe0b3a33569b5eeb12c3e35b6223d083717b75ab5beb953b7c2af0d1e133027afa1b1c0370aacacb391b6673cb2b341b326337534c3b63d3fdc2d91b5d7b4cfb05535a2af0ab11cba96a538b7c2b8c4307bb6313c7caef2b97d3d6e3bd8b6bfae21bbb8b355b5264112ad70324ab76db5fc409c34f43aec396635f9b0c439a93f9d3bec3b48b40cb91ab1f8b41ab12a2f143468b355b64ab448b29c352eb1e4306caeccb8cf382a39c1b88fb03938a6b5183461bbe6acffb40abb0e38b4b8ea361439623cd33c5cbca4b32cb7c2b1ceb869bc92357bb305b2d1b840b4ee36bbb62cb45cb1');
INSERT INTO public.genretag_results (song, status, model, model_digest, tagged_at, reason, language, used, predicted, scores, audio_fingerprint, lyrics_fingerprint, embedding_key, embedding) VALUES (8, 'pending', 'v2', '7911b351b58469221553d2a49f1e55d5c1ed7874a080045c263b29c6e2536c44', 1799360222.124672, NULL, 'en', '["audio","lyrics"]', '["Samba"]', '{"Lukthung":0.0842,"Metal":0.3944,"Samba":0.5214}', '9b702a9ff89f2c24', 'f07117fb95094fb5', 'af6728189fbbfd62', '\xabb111b001b267b4b93ce73b1eb4733bebace338613bdb3e28af09b28fb5a33d50b3ceb40c3893b55e3a644122b5e8b2602a43baed330a39943e8fb12241b3b3583b23b084a966b436364240fab52a333e40fab783b4f13c4b245a3bc8afaa3717b430b6c3b0ecb1b0b35eb3a0b409baaeb4dbb5dab4e8b4ffb344385cb263b4bfb4983ba9b2d3386bb379b6613a55b435b5583d07b60240bfb9b53e00b38bb34e3ff4b2833d4b3499b0f140e0b38440283ceeb1943eefb29ab0f83b17b75ab5603653b7c2af0336b03a27af0d3ef1390aacacb3c43bd1b1b2b341b39db475342c40fb388fae91b5d7b4954104b2f6a80ab11cba783989b5c2b8a2ba7bb6702f7cae5fb0e83eae3ad8b6bfae36bb53b355b5304043b448b3d6b76db53342d04055b91d3e6635f9b0143ec33e853f022c48b40cb91ab1f8b41ab123b2d63b13330cba7bb548b26e3d2eb1feb36caefbb9c8add1b57b3403b4002fa6b5183461bbe6accb330abb78b4b4b81b3dcc3796b08335b9bca4b32cb7c2b1ceb89e2f1eac7bb305b2394040b4ee42d9b42cb4b2b4');


--
-- Data for Name: genretag_songs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (1, 'stale', '/music/library', '0.mp3', 'b8f4848d90d1767d', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (2, '1', '/music/tracks', '2.mp3', '362e53b87fce45cc', NULL, NULL, NULL, 'Retagged', NULL, NULL, NULL, NULL, NULL, '1', 1, 'retagged');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (3, 'imported', '/music/library', '0.mp3', 'b8f4848d90d1767d', 'bdae3b1d430a6ea9', NULL, '["Lukthung", "Pop", "Thai Country"]', NULL, NULL, 'ฝนตกลงทุ่งนาอ้ายยังรอน้องกลับบ้าน
จากบ้านนามาขายแรงอยู่ในเมืองใหญ่
เสียงแคนลอยมาตามลมคิดถึงแม่
ข้าวออกรวงเหลืองเต็มท้องทุ่ง', '["ลูกทุ่ง", "Pop"]', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (6, '007', '/music/library', '2.mp3', '362e53b87fce45cc', 'f07117fb95094fb5', NULL, NULL, NULL, 'Leading zeros', 'Iron gates are buckling in the storm
Ash is falling on a broken throne
We march beneath a blackened sun
The furnace roars the names of the fallen', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (7, 'lyrics-only', NULL, NULL, NULL, '60d45bc2c4e4d812', 'pt', NULL, NULL, NULL, 'O pandeiro acordou o morro inteiro
Na roda de domingo ninguém fica parado
Meu cavaquinho chora mas é de alegria
A escola desce a ladeira cantando', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (9, 'unknown-words', NULL, NULL, NULL, 'bd0f217eb227950d', NULL, NULL, NULL, NULL, 'съешь же ещё этих мягких французских булок да выпей', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (10, 'no-input', NULL, NULL, NULL, NULL, NULL, '["Hip Hop"]', NULL, NULL, NULL, '["hip-hop"]', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (11, 'missing', '/music/incoming', 'missing.mp3', '04eb296ce8a4d423', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (12, 'empty', '/music/incoming', 'empty.mp3', '6669a21dc87a95ac', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (13, 'corrupt', '/music/incoming', 'corrupt.mp3', 'd5518b3a493ab8ba', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (14, 'directory', '/music/incoming', 'directory.mp3', 'c53f2dbe6d800716', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (15, 'silent', '/music/incoming', 'silent.mp3', '23e86e2ec0609a0c', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (16, 'short', '/music/incoming', 'short.mp3', 'b7fc2bd996540d32', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (17, 'corrupt-with-lyrics', '/music/incoming', 'corrupt.mp3', 'd5518b3a493ab8ba', 'bdae3b1d430a6ea9', NULL, NULL, NULL, NULL, 'ฝนตกลงทุ่งนาอ้ายยังรอน้องกลับบ้าน
จากบ้านนามาขายแรงอยู่ในเมืองใหญ่
เสียงแคนลอยมาตามลมคิดถึงแม่
ข้าวออกรวงเหลืองเต็มท้องทุ่ง', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (18, '/music/tagged/เพลง.mp3', '/music/tagged', 'เพลง.mp3', 'fb7b7f381f20326d', 'bdae3b1d430a6ea9', NULL, '["Mor Lam", "Thai Country"]', 'ศิลปิน', NULL, 'ฝนตกลงทุ่งนาอ้ายยังรอน้องกลับบ้าน
จากบ้านนามาขายแรงอยู่ในเมืองใหญ่
เสียงแคนลอยมาตามลมคิดถึงแม่
ข้าวออกรวงเหลืองเต็มท้องทุ่ง', '["หมอลำ"]', NULL, '4fe81ed5982ad80c lyrics artist', NULL, NULL, 'ศิลปิน');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (19, '2', '/music/tracks', '0.mp3', 'b8f4848d90d1767d', NULL, NULL, NULL, 'Predicted', NULL, NULL, NULL, NULL, NULL, '2', 1, 'predicted');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (20, '3', '/music/tracks', '1.mp3', '9b702a9ff89f2c24', NULL, NULL, '["Samba", "Música Brasileira"]', 'Stated', NULL, NULL, '["samba de roda"]', NULL, NULL, '3', 1, 'stated');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (25, '8', '/music/tracks', '1.mp3', '9b702a9ff89f2c24', NULL, NULL, NULL, 'Cell cleared', NULL, NULL, NULL, NULL, NULL, '8', 1, 'cellcleared');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (26, '9', '/music/tracks', '0.mp3', 'b8f4848d90d1767d', NULL, NULL, '["Jazz"]', 'Cell filled before write-back', NULL, NULL, '["Jazz"]', NULL, NULL, '9', 1, 'cellfilledbeforewriteback');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (4, 'corrected', '/music/library', '1.mp3', '9b702a9ff89f2c24', '60d45bc2c4e4d812', NULL, '["Forró", "Música Brasileira"]', 'João d''Água', NULL, 'O pandeiro acordou o morro inteiro
Na roda de domingo ninguém fica parado
Meu cavaquinho chora mas é de alegria
A escola desce a ladeira cantando', NULL, '["Forró"]', NULL, NULL, NULL, 'joaodagua');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (5, 'corrected-over-imported', '/music/library', '2.mp3', '362e53b87fce45cc', NULL, NULL, '["Metal", "Punk"]', NULL, NULL, NULL, '["Hip Hop"]', '["Metal", "Punk"]', NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (22, '5', '/music/tracks', '0.mp3', 'b8f4848d90d1767d', NULL, NULL, '["Mor Lam", "Thai Country"]', 'Corrected', NULL, NULL, NULL, '["หมอลำ"]', NULL, '5', 1, 'corrected');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (23, '6', '/music/tracks', '1.mp3', '9b702a9ff89f2c24', NULL, NULL, '["Samba", "Música Brasileira"]', 'Corrected over stated', NULL, NULL, '["Pop"]', '["Samba"]', NULL, '6', 1, 'correctedoverstated');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (21, '4', '/music/tracks', '2.mp3', '362e53b87fce45cc', NULL, NULL, '["Punk"]', 'Cell edited', NULL, NULL, '["Punk"]', NULL, NULL, '4', 1, 'celledited');
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (27, 'job-cancelled', '/music/incoming', 'new.mp3', '0539e5c2a522e8d8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (28, 'job-queued', '/music/incoming', 'new.mp3', '0539e5c2a522e8d8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (29, 'job-urgent', '/music/incoming', 'new.mp3', '0539e5c2a522e8d8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (30, 'job-running', '/music/incoming', 'new.mp3', '0539e5c2a522e8d8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (31, 'job-deferred', '/music/incoming', 'new.mp3', '0539e5c2a522e8d8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (32, 'job-new', '/music/incoming', 'new.mp3', '0539e5c2a522e8d8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.genretag_songs (number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, artist, title, lyrics, stated_labels, corrected_labels, scan, row_key, source, artist_key) VALUES (8, 'changed', '/music/library', '1.mp3', '9b702a9ff89f2c24', '60d45bc2c4e4d812', NULL, NULL, NULL, NULL, 'O pandeiro acordou o morro inteiro
Na roda de domingo ninguém fica parado
Meu cavaquinho chora mas é de alegria
A escola desce a ladeira cantando', NULL, NULL, NULL, NULL, NULL, NULL);


--
-- Data for Name: genretag_sources; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_sources (number, name, definition, problem, token, synced_at, written_at, due_at, released_at) VALUES (1, 'tracks', '{"address": null, "table": "tracks", "query": null, "columns": {"id": "id", "audio": "file", "genres": "genres", "artist": "artist"}, "audio_root": "/music/tracks", "trust_tags": false, "every_seconds": 60.0, "target": {"table": "tracks", "key": "id", "column": "tag", "most_characters": 60, "nullable": true, "best_only": false}}', NULL, NULL, 1799360232.478659, 1799360232.441323, 1799360292.490229, NULL);


--
-- Data for Name: genretag_workers; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: genretag_written; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.genretag_written (id, target, value, by_model, confirmed) VALUES ('1', 'tag', 'Electronic', true, true);
INSERT INTO public.genretag_written (id, target, value, by_model, confirmed) VALUES ('3', 'tag', 'Samba; Música Brasileira', false, true);
INSERT INTO public.genretag_written (id, target, value, by_model, confirmed) VALUES ('2', 'tag', 'Lukthung', true, true);
INSERT INTO public.genretag_written (id, target, value, by_model, confirmed) VALUES ('8', 'tag', 'Samba', true, true);
INSERT INTO public.genretag_written (id, target, value, by_model, confirmed) VALUES ('5', 'tag', 'Mor Lam; Thai Country', false, true);
INSERT INTO public.genretag_written (id, target, value, by_model, confirmed) VALUES ('7', 'tag', 'Blues', false, true);
INSERT INTO public.genretag_written (id, target, value, by_model, confirmed) VALUES ('6', 'tag', 'Samba; Música Brasileira', false, true);


--
-- Data for Name: tracks; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tracks (id, file, artist, genres, tag) VALUES (1, '2.mp3', 'Retagged', NULL, 'Electronic');
INSERT INTO public.tracks (id, file, artist, genres, tag) VALUES (9, '0.mp3', 'Cell filled before write-back', NULL, 'Jazz');
INSERT INTO public.tracks (id, file, artist, genres, tag) VALUES (3, '1.mp3', 'Stated', 'samba de roda', 'Samba; Música Brasileira');
INSERT INTO public.tracks (id, file, artist, genres, tag) VALUES (2, '0.mp3', 'Predicted', NULL, 'Lukthung');
INSERT INTO public.tracks (id, file, artist, genres, tag) VALUES (5, '0.mp3', 'Corrected', NULL, 'Mor Lam; Thai Country');
INSERT INTO public.tracks (id, file, artist, genres, tag) VALUES (6, '1.mp3', 'Corrected over stated', 'Pop', 'Samba; Música Brasileira');
INSERT INTO public.tracks (id, file, artist, genres, tag) VALUES (4, '2.mp3', 'Cell edited', NULL, 'Punk');
INSERT INTO public.tracks (id, file, artist, genres, tag) VALUES (8, '1.mp3', 'Cell cleared', NULL, NULL);


--
-- Name: genretag_sources_number_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.genretag_sources_number_seq', 2, true);


--
-- Name: genretag_alembic_version genretag_alembic_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_alembic_version
    ADD CONSTRAINT genretag_alembic_version_pkc PRIMARY KEY (version_num);


--
-- Name: genretag_genres genretag_genres_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_genres
    ADD CONSTRAINT genretag_genres_pkey PRIMARY KEY (key);


--
-- Name: genretag_jobs genretag_jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_jobs
    ADD CONSTRAINT genretag_jobs_pkey PRIMARY KEY (song);


--
-- Name: genretag_meta genretag_meta_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_meta
    ADD CONSTRAINT genretag_meta_pkey PRIMARY KEY (key);


--
-- Name: genretag_parked genretag_parked_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_parked
    ADD CONSTRAINT genretag_parked_pkey PRIMARY KEY (id);


--
-- Name: genretag_results genretag_results_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_results
    ADD CONSTRAINT genretag_results_pkey PRIMARY KEY (song);


--
-- Name: genretag_songs genretag_songs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_songs
    ADD CONSTRAINT genretag_songs_pkey PRIMARY KEY (number);


--
-- Name: genretag_sources genretag_sources_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_sources
    ADD CONSTRAINT genretag_sources_name_key UNIQUE (name);


--
-- Name: genretag_sources genretag_sources_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_sources
    ADD CONSTRAINT genretag_sources_pkey PRIMARY KEY (number);


--
-- Name: genretag_workers genretag_workers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_workers
    ADD CONSTRAINT genretag_workers_pkey PRIMARY KEY (name);


--
-- Name: genretag_written genretag_written_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.genretag_written
    ADD CONSTRAINT genretag_written_pkey PRIMARY KEY (id, target, value);


--
-- Name: tracks tracks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tracks
    ADD CONSTRAINT tracks_pkey PRIMARY KEY (id);


--
-- Name: genretag_jobs_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX genretag_jobs_due ON public.genretag_jobs USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: genretag_results_outcome; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX genretag_results_outcome ON public.genretag_results USING btree (status, model_digest);


--
-- Name: genretag_results_time; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX genretag_results_time ON public.genretag_results USING btree (tagged_at);


--
-- Name: genretag_results_untagged; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX genretag_results_untagged ON public.genretag_results USING btree (song) WHERE (status <> 'tagged'::text);


--
-- Name: genretag_songs_artist; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX genretag_songs_artist ON public.genretag_songs USING btree (artist_key) WHERE (artist_key IS NOT NULL);


--
-- Name: genretag_songs_id; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX genretag_songs_id ON public.genretag_songs USING btree (id);


--
-- PostgreSQL database dump complete
--


