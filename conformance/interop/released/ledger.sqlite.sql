-- A dump of what the profile `ledger` wrote on release 6b2a8a8. Never change it.
BEGIN TRANSACTION;
CREATE TABLE ledger_account (
        name text PRIMARY KEY, balance bigint NOT NULL, version integer NOT NULL);
INSERT INTO "ledger_account" VALUES('a',25,5);
CREATE TABLE netscript_command_audit (
  id              text PRIMARY KEY,
  execution_id    text NOT NULL,
  command_name    text NOT NULL,
  command_version integer NOT NULL,
  action          text NOT NULL,
  subject_type    text NOT NULL,
  subject_id      text NOT NULL,
  actor_kind      text NOT NULL,
  actor_subject   text NOT NULL,
  actor_scheme    text,
  correlation_id  text NOT NULL,
  data_json       text,
  occurred_at     text NOT NULL
) STRICT;
INSERT INTO "netscript_command_audit" VALUES('01a2e234-f30e-7bf0-92aa-cc2be11bfdaa','01a2e234-f30b-7960-9551-7cc5febdbcfc','ledger.credit',1,'ledger.credit','account','a','principal','user:teller','bearer','24de0e2d',NULL,'2027-01-04T19:37:30.638Z');
INSERT INTO "netscript_command_audit" VALUES('01a2e234-f323-7894-a458-2a6f1d456d34','01a2e234-f322-73c8-94d5-522e39d222f7','ledger.credit',1,'ledger.credit','account','a','principal','user:teller','bearer','dcc07a0e',NULL,'2027-01-04T19:37:30.659Z');
INSERT INTO "netscript_command_audit" VALUES('01a2e234-f34b-7456-b2d3-9b956f88c75b','01a2e234-f34a-7613-b8c4-c52309672049','ledger.credit',1,'ledger.credit','account','a','principal','user:teller','bearer','026e4d7f',NULL,'2027-01-04T19:37:30.699Z');
INSERT INTO "netscript_command_audit" VALUES('01a2e234-f38b-7b7b-af71-804a6ba68855','01a2e234-f38a-76a5-afcc-95f2bba96587','ledger.credit',1,'ledger.credit','account','a','principal','user:teller','bearer','4aae3d74',NULL,'2027-01-04T19:37:30.763Z');
INSERT INTO "netscript_command_audit" VALUES('01a2e234-f397-7417-aad2-79b59a7c2f52','01a2e234-f395-76d4-a8d9-cb57575b63e2','ledger.credit',1,'ledger.credit','account','a','principal','user:teller','bearer','d1ca0d8c',NULL,'2027-01-04T19:37:30.775Z');
CREATE TABLE netscript_command_outbox (
  id                  text PRIMARY KEY,
  execution_id        text NOT NULL,
  command_name        text NOT NULL,
  command_version     integer NOT NULL,
  destination         text NOT NULL,
  topic               text NOT NULL,
  payload_json        text NOT NULL,
  dedupe_key          text NOT NULL,
  correlation_id      text NOT NULL,
  traceparent         text,
  tracestate          text,
  available_at        text NOT NULL,
  attempt_count       integer NOT NULL DEFAULT 0 CHECK (attempt_count >= 0),
  claim_token         text,
  claim_until         text,
  published_at        text,
  terminal_at         text,
  last_failure        text,
  acceptance_identity text,
  accepted_at         text,
  CONSTRAINT command_outbox_lease CHECK ((claim_token IS NULL) = (claim_until IS NULL)),
  CONSTRAINT command_outbox_acceptance CHECK ((acceptance_identity IS NULL) = (accepted_at IS NULL))
) STRICT;
INSERT INTO "netscript_command_outbox" VALUES('01a2e234-f30e-74ce-9472-26b626ecdb4b','01a2e234-f30b-7960-9551-7cc5febdbcfc','ledger.credit',1,'webhook','ledger.credited','{"account":"a","amount":5,"balance":5,"memo":null,"version":1}','01a2e234-f30e-74ce-9472-26b626ecdb4b','24de0e2d',NULL,NULL,'2027-01-04T19:37:30.638Z',1,NULL,NULL,'2027-01-04T19:37:30.651Z',NULL,NULL,NULL,NULL);
INSERT INTO "netscript_command_outbox" VALUES('01a2e234-f323-710b-ad87-e15e8d1b0884','01a2e234-f322-73c8-94d5-522e39d222f7','ledger.credit',1,'webhook','ledger.credited','{"account":"a","amount":5,"balance":10,"memo":null,"version":2}','01a2e234-f323-710b-ad87-e15e8d1b0884','dcc07a0e',NULL,NULL,'2027-01-04T19:37:30.659Z',1,NULL,NULL,NULL,'2027-01-04T19:37:30.672Z','unavailable',NULL,NULL);
INSERT INTO "netscript_command_outbox" VALUES('01a2e234-f34b-7621-ac06-ca3a33f9d0cc','01a2e234-f34a-7613-b8c4-c52309672049','ledger.credit',1,'webhook','ledger.credited','{"account":"a","amount":5,"balance":15,"memo":null,"version":3}','01a2e234-f34b-7621-ac06-ca3a33f9d0cc','026e4d7f',NULL,NULL,'2027-01-04T19:37:30.699Z',1,'01a2e234-f34d-75ee-9906-a145382d023e','2027-01-04T19:37:33.701Z',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "netscript_command_outbox" VALUES('01a2e234-f38b-7591-bc83-31a28cd736ba','01a2e234-f38a-76a5-afcc-95f2bba96587','ledger.credit',1,'webhook','ledger.credited','{"account":"a","amount":5,"balance":20,"memo":null,"version":4}','01a2e234-f38b-7591-bc83-31a28cd736ba','4aae3d74',NULL,NULL,'2027-01-04T19:37:30.763Z',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "netscript_command_outbox" VALUES('01a2e234-f397-72c6-b85f-702b71087052','01a2e234-f395-76d4-a8d9-cb57575b63e2','ledger.credit',1,'webhook','ledger.credited','{"account":"a","amount":5,"balance":25,"memo":null,"version":5}','01a2e234-f397-72c6-b85f-702b71087052','d1ca0d8c',NULL,NULL,'2027-01-04T19:37:30.775Z',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE netscript_command_receipt (
  id              text PRIMARY KEY,
  scope           text NOT NULL,
  command_name    text NOT NULL,
  command_version integer NOT NULL CHECK (command_version > 0),
  key_hash        text NOT NULL CHECK (length(key_hash) = 64 AND key_hash NOT GLOB '*[^0-9a-f]*'),
  request_hash    text NOT NULL CHECK (length(request_hash) = 64 AND request_hash NOT GLOB '*[^0-9a-f]*'),
  actor_kind      text NOT NULL CHECK (actor_kind IN ('principal', 'system')),
  actor_subject   text NOT NULL,
  correlation_id  text NOT NULL,
  created_at      text NOT NULL,
  response_json   text,
  completed_at    text,
  CONSTRAINT command_receipt_identity UNIQUE (scope, command_name, key_hash),
  CONSTRAINT command_receipt_complete CHECK ((response_json IS NULL) = (completed_at IS NULL))
) STRICT;
INSERT INTO "netscript_command_receipt" VALUES('01a2e234-f30b-7960-9551-7cc5febdbcfc','a','ledger.credit',1,'63cdf8263462c5ced73960ce52f806a10fff24c713eda918fbc8a220f8930ab1','c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42','principal','user:teller','24de0e2d','2027-01-04T19:37:30.635Z','{"account":"a","amount":5,"balance":5,"memo":null,"version":1}','2027-01-04T19:37:30.638Z');
INSERT INTO "netscript_command_receipt" VALUES('01a2e234-f322-73c8-94d5-522e39d222f7','a','ledger.credit',1,'a4b191f230a279f6612c65e854b206b2ce2d8e1e34f46cc5b4e48f7550b4ff2a','c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42','principal','user:teller','dcc07a0e','2027-01-04T19:37:30.658Z','{"account":"a","amount":5,"balance":10,"memo":null,"version":2}','2027-01-04T19:37:30.659Z');
INSERT INTO "netscript_command_receipt" VALUES('01a2e234-f34a-7613-b8c4-c52309672049','a','ledger.credit',1,'dd92f8f00537745a9cc9c417685ece739cbfb80a9202b5f72ba3c0612b99e0bd','c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42','principal','user:teller','026e4d7f','2027-01-04T19:37:30.698Z','{"account":"a","amount":5,"balance":15,"memo":null,"version":3}','2027-01-04T19:37:30.699Z');
INSERT INTO "netscript_command_receipt" VALUES('01a2e234-f38a-76a5-afcc-95f2bba96587','a','ledger.credit',1,'6969b6a03fb1a772217427264a2dfcfe7c6e8b435df090dfa9b8ef7701f578ca','c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42','principal','user:teller','4aae3d74','2027-01-04T19:37:30.762Z','{"account":"a","amount":5,"balance":20,"memo":null,"version":4}','2027-01-04T19:37:30.763Z');
INSERT INTO "netscript_command_receipt" VALUES('01a2e234-f395-76d4-a8d9-cb57575b63e2','a','ledger.credit',1,'555ab94b032ce146dde2f08d0de9d0eeb6258dd5274ed2dd56b1d3ffb427a8c0','c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42','principal','user:teller','d1ca0d8c','2027-01-04T19:37:30.773Z','{"account":"a","amount":5,"balance":25,"memo":null,"version":5}','2027-01-04T19:37:30.775Z');
CREATE INDEX command_outbox_pending ON netscript_command_outbox (available_at, id)
  WHERE published_at IS NULL AND terminal_at IS NULL;
CREATE INDEX command_outbox_terminal ON netscript_command_outbox (terminal_at)
  WHERE terminal_at IS NOT NULL;
COMMIT;
