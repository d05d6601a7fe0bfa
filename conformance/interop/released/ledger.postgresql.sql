-- A dump of what the profile `ledger` wrote on release 6b2a8a8. Never change it.
CREATE TABLE public.ledger_account (
    name text NOT NULL,
    balance bigint NOT NULL,
    version integer NOT NULL
);
CREATE TABLE public.netscript_command_audit (
    id text NOT NULL,
    execution_id text NOT NULL,
    command_name text NOT NULL,
    command_version integer NOT NULL,
    action text NOT NULL,
    subject_type text NOT NULL,
    subject_id text NOT NULL,
    actor_kind text NOT NULL,
    actor_subject text NOT NULL,
    actor_scheme text,
    correlation_id text NOT NULL,
    data_json text,
    occurred_at timestamp(3) with time zone NOT NULL
);
CREATE TABLE public.netscript_command_outbox (
    id text NOT NULL,
    execution_id text NOT NULL,
    command_name text NOT NULL,
    command_version integer NOT NULL,
    destination text NOT NULL,
    topic text NOT NULL,
    payload_json text NOT NULL,
    dedupe_key text NOT NULL,
    correlation_id text NOT NULL,
    traceparent text,
    tracestate text,
    available_at timestamp(3) with time zone NOT NULL,
    attempt_count integer DEFAULT 0 NOT NULL,
    claim_token text,
    claim_until timestamp(3) with time zone,
    published_at timestamp(3) with time zone,
    terminal_at timestamp(3) with time zone,
    last_failure text,
    acceptance_identity character varying(256),
    accepted_at timestamp(3) with time zone,
    CONSTRAINT command_outbox_acceptance CHECK (((acceptance_identity IS NULL) = (accepted_at IS NULL))),
    CONSTRAINT command_outbox_lease CHECK (((claim_token IS NULL) = (claim_until IS NULL))),
    CONSTRAINT netscript_command_outbox_attempt_count_check CHECK ((attempt_count >= 0))
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE public.netscript_command_receipt (
    id text NOT NULL,
    scope character varying(256) NOT NULL,
    command_name character varying(128) NOT NULL,
    command_version integer NOT NULL,
    key_hash character varying(64) NOT NULL,
    request_hash character varying(64) NOT NULL,
    actor_kind character varying(16) NOT NULL,
    actor_subject character varying(256) NOT NULL,
    correlation_id character varying(256) NOT NULL,
    created_at timestamp(3) with time zone NOT NULL,
    response_json text,
    completed_at timestamp(3) with time zone,
    CONSTRAINT command_receipt_complete CHECK (((response_json IS NULL) = (completed_at IS NULL))),
    CONSTRAINT netscript_command_receipt_actor_kind_check CHECK (((actor_kind)::text = ANY ('{principal,system}'::text[]))),
    CONSTRAINT netscript_command_receipt_command_version_check CHECK ((command_version > 0)),
    CONSTRAINT netscript_command_receipt_key_hash_check CHECK (((octet_length((key_hash)::text) = 64) AND ((key_hash)::text ~ '^[0-9a-f]*$'::text))),
    CONSTRAINT netscript_command_receipt_request_hash_check CHECK (((octet_length((request_hash)::text) = 64) AND ((request_hash)::text ~ '^[0-9a-f]*$'::text)))
);
INSERT INTO public.ledger_account VALUES ('a', 25, 5);
INSERT INTO public.netscript_command_audit VALUES ('01a2e234-f448-7538-8fba-a9f3aed0d1af', '01a2e234-f446-7bd9-9790-72df9e3e3fc3', 'ledger.credit', 1, 'ledger.credit', 'account', 'a', 'principal', 'user:teller', 'bearer', '7e593dde', NULL, '2027-01-04 19:37:30.952+00');
INSERT INTO public.netscript_command_audit VALUES ('01a2e234-f458-7389-b824-0a9e4aeebfd0', '01a2e234-f454-7627-8ac9-edc73d8eebb8', 'ledger.credit', 1, 'ledger.credit', 'account', 'a', 'principal', 'user:teller', 'bearer', '8287137c', NULL, '2027-01-04 19:37:30.968+00');
INSERT INTO public.netscript_command_audit VALUES ('01a2e234-f47c-73f5-8368-a8d5fed17b6a', '01a2e234-f47b-7316-af92-f55924d7b9ce', 'ledger.credit', 1, 'ledger.credit', 'account', 'a', 'principal', 'user:teller', 'bearer', '5b704ff8', NULL, '2027-01-04 19:37:31.004+00');
INSERT INTO public.netscript_command_audit VALUES ('01a2e234-f4b7-7c43-98d3-de994cab1c6f', '01a2e234-f4b5-7ae0-97fa-8b8415e5d030', 'ledger.credit', 1, 'ledger.credit', 'account', 'a', 'principal', 'user:teller', 'bearer', '0319eae2', NULL, '2027-01-04 19:37:31.063+00');
INSERT INTO public.netscript_command_audit VALUES ('01a2e234-f4c0-7be7-8378-a50daccc8f59', '01a2e234-f4bb-7486-bc04-0da45939179e', 'ledger.credit', 1, 'ledger.credit', 'account', 'a', 'principal', 'user:teller', 'bearer', '33dfb14e', NULL, '2027-01-04 19:37:31.072+00');
INSERT INTO public.netscript_command_outbox VALUES ('01a2e234-f448-7964-8123-7eeacb5a9324', '01a2e234-f446-7bd9-9790-72df9e3e3fc3', 'ledger.credit', 1, 'webhook', 'ledger.credited', '{"account":"a","amount":5,"balance":5,"memo":null,"version":1}', '01a2e234-f448-7964-8123-7eeacb5a9324', '7e593dde', NULL, NULL, '2027-01-04 19:37:30.952+00', 1, NULL, NULL, '2027-01-04 19:37:30.958+00', NULL, NULL, NULL, NULL);
INSERT INTO public.netscript_command_outbox VALUES ('01a2e234-f458-78c9-9d93-d4625b4d0ddb', '01a2e234-f454-7627-8ac9-edc73d8eebb8', 'ledger.credit', 1, 'webhook', 'ledger.credited', '{"account":"a","amount":5,"balance":10,"memo":null,"version":2}', '01a2e234-f458-78c9-9d93-d4625b4d0ddb', '8287137c', NULL, NULL, '2027-01-04 19:37:30.968+00', 1, NULL, NULL, NULL, '2027-01-04 19:37:30.977+00', 'unavailable', NULL, NULL);
INSERT INTO public.netscript_command_outbox VALUES ('01a2e234-f47c-749c-b18c-5511584499d9', '01a2e234-f47b-7316-af92-f55924d7b9ce', 'ledger.credit', 1, 'webhook', 'ledger.credited', '{"account":"a","amount":5,"balance":15,"memo":null,"version":3}', '01a2e234-f47c-749c-b18c-5511584499d9', '5b704ff8', NULL, NULL, '2027-01-04 19:37:31.004+00', 1, '01a2e234-f47d-74b6-8e32-f4ddabb4857a', '2027-01-04 19:37:34.005+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.netscript_command_outbox VALUES ('01a2e234-f4b7-72e6-bb5d-77c3764b2510', '01a2e234-f4b5-7ae0-97fa-8b8415e5d030', 'ledger.credit', 1, 'webhook', 'ledger.credited', '{"account":"a","amount":5,"balance":20,"memo":null,"version":4}', '01a2e234-f4b7-72e6-bb5d-77c3764b2510', '0319eae2', NULL, NULL, '2027-01-04 19:37:31.063+00', 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.netscript_command_outbox VALUES ('01a2e234-f4c0-7c63-ac9f-cdfd616cc8ef', '01a2e234-f4bb-7486-bc04-0da45939179e', 'ledger.credit', 1, 'webhook', 'ledger.credited', '{"account":"a","amount":5,"balance":25,"memo":null,"version":5}', '01a2e234-f4c0-7c63-ac9f-cdfd616cc8ef', '33dfb14e', NULL, NULL, '2027-01-04 19:37:31.072+00', 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.netscript_command_receipt VALUES ('01a2e234-f446-7bd9-9790-72df9e3e3fc3', 'a', 'ledger.credit', 1, '63cdf8263462c5ced73960ce52f806a10fff24c713eda918fbc8a220f8930ab1', 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'principal', 'user:teller', '7e593dde', '2027-01-04 19:37:30.95+00', '{"account":"a","amount":5,"balance":5,"memo":null,"version":1}', '2027-01-04 19:37:30.952+00');
INSERT INTO public.netscript_command_receipt VALUES ('01a2e234-f454-7627-8ac9-edc73d8eebb8', 'a', 'ledger.credit', 1, 'a4b191f230a279f6612c65e854b206b2ce2d8e1e34f46cc5b4e48f7550b4ff2a', 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'principal', 'user:teller', '8287137c', '2027-01-04 19:37:30.964+00', '{"account":"a","amount":5,"balance":10,"memo":null,"version":2}', '2027-01-04 19:37:30.968+00');
INSERT INTO public.netscript_command_receipt VALUES ('01a2e234-f47b-7316-af92-f55924d7b9ce', 'a', 'ledger.credit', 1, 'dd92f8f00537745a9cc9c417685ece739cbfb80a9202b5f72ba3c0612b99e0bd', 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'principal', 'user:teller', '5b704ff8', '2027-01-04 19:37:31.003+00', '{"account":"a","amount":5,"balance":15,"memo":null,"version":3}', '2027-01-04 19:37:31.004+00');
INSERT INTO public.netscript_command_receipt VALUES ('01a2e234-f4b5-7ae0-97fa-8b8415e5d030', 'a', 'ledger.credit', 1, '6969b6a03fb1a772217427264a2dfcfe7c6e8b435df090dfa9b8ef7701f578ca', 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'principal', 'user:teller', '0319eae2', '2027-01-04 19:37:31.061+00', '{"account":"a","amount":5,"balance":20,"memo":null,"version":4}', '2027-01-04 19:37:31.063+00');
INSERT INTO public.netscript_command_receipt VALUES ('01a2e234-f4bb-7486-bc04-0da45939179e', 'a', 'ledger.credit', 1, '555ab94b032ce146dde2f08d0de9d0eeb6258dd5274ed2dd56b1d3ffb427a8c0', 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'principal', 'user:teller', '33dfb14e', '2027-01-04 19:37:31.067+00', '{"account":"a","amount":5,"balance":25,"memo":null,"version":5}', '2027-01-04 19:37:31.072+00');
ALTER TABLE ONLY public.netscript_command_receipt
    ADD CONSTRAINT command_receipt_identity UNIQUE (scope, command_name, key_hash);
ALTER TABLE ONLY public.ledger_account
    ADD CONSTRAINT ledger_account_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.netscript_command_audit
    ADD CONSTRAINT netscript_command_audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.netscript_command_outbox
    ADD CONSTRAINT netscript_command_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.netscript_command_receipt
    ADD CONSTRAINT netscript_command_receipt_pkey PRIMARY KEY (id);
CREATE INDEX command_outbox_due ON public.netscript_command_outbox USING btree (available_at);
CREATE INDEX command_outbox_pending ON public.netscript_command_outbox USING btree (available_at, id) WHERE ((published_at IS NULL) AND (terminal_at IS NULL));
CREATE INDEX command_outbox_terminal ON public.netscript_command_outbox USING btree (terminal_at) WHERE (terminal_at IS NOT NULL);
