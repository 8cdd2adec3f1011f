-- The record: it only grows, and each hash covers the one before it.
CREATE TABLE records (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL, hash TEXT NOT NULL);
-- Verdicts and their evidence, compressed. Records name them by hash.
CREATE TABLE documents (sha256 TEXT NOT NULL UNIQUE, data BLOB NOT NULL);

-- Indexes of the records, for searching. `verify` derives every row again.
CREATE TABLE verdicts (
    seq INTEGER PRIMARY KEY, at TEXT NOT NULL, id TEXT NOT NULL UNIQUE, folder TEXT NOT NULL, path TEXT NOT NULL,
    sha256 TEXT, outcome TEXT NOT NULL, summary TEXT NOT NULL, model TEXT NOT NULL, model_sha256 TEXT NOT NULL,
    simulated INTEGER NOT NULL, sample_id TEXT, samples INTEGER NOT NULL, label TEXT, value REAL, distance REAL,
    spectra INTEGER NOT NULL, banned_spectra INTEGER NOT NULL, control TEXT, replaces TEXT
);
CREATE INDEX verdicts_by_time ON verdicts (at);
CREATE INDEX verdicts_by_outcome ON verdicts (outcome);
CREATE INDEX verdicts_by_folder ON verdicts (folder);
CREATE INDEX verdicts_of_controls ON verdicts (folder) WHERE control IS NOT NULL;
CREATE INDEX verdicts_for_trends ON verdicts (folder, at, distance, control) WHERE control IS NULL AND distance IS NOT NULL;
CREATE INDEX verdicts_by_replaced ON verdicts (replaces) WHERE replaces IS NOT NULL;
CREATE TABLE names (seq INTEGER PRIMARY KEY, words TEXT NOT NULL);
CREATE TABLE alerts (
    seq INTEGER PRIMARY KEY, at TEXT NOT NULL, id TEXT NOT NULL UNIQUE, topic TEXT NOT NULL, title TEXT NOT NULL,
    text TEXT NOT NULL, verdict_id TEXT, needs_ack INTEGER NOT NULL
);
CREATE INDEX alerts_by_verdict ON alerts (verdict_id);
CREATE INDEX alerts_needing_ack ON alerts (seq, id) WHERE needs_ack;
CREATE TABLE deliveries (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, alert_id TEXT NOT NULL, recipient TEXT NOT NULL, reason TEXT NOT NULL);
CREATE INDEX deliveries_by_alert ON deliveries (alert_id);
CREATE TABLE acknowledgements (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, alert_id TEXT NOT NULL UNIQUE, who TEXT NOT NULL, comment TEXT NOT NULL);
CREATE TABLE findings (
    seq INTEGER PRIMARY KEY, at TEXT NOT NULL, verdict_id TEXT NOT NULL, sample_id TEXT NOT NULL, who TEXT NOT NULL,
    result TEXT NOT NULL, label TEXT, value REAL, comment TEXT NOT NULL
);
CREATE INDEX findings_by_verdict ON findings (verdict_id);
CREATE TABLE models (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, folder TEXT NOT NULL, name TEXT NOT NULL, sha256 TEXT NOT NULL, source TEXT NOT NULL);
CREATE TABLE restored_pages (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, verdict_id TEXT NOT NULL, sha256 TEXT NOT NULL);
CREATE INDEX restored_pages_by_verdict ON restored_pages (verdict_id);

-- Work in hand. These rows change, and are no part of the record.
CREATE TABLE folders (name TEXT PRIMARY KEY, path BLOB NOT NULL, marked INTEGER NOT NULL DEFAULT 0, watched INTEGER NOT NULL DEFAULT 1);
CREATE TABLE files (
    folder TEXT NOT NULL, path BLOB NOT NULL, signature TEXT NOT NULL, sha256 TEXT, verdict_seq INTEGER, sample BLOB,
    written INTEGER NOT NULL, again INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (folder, path)
) WITHOUT ROWID;
CREATE INDEX files_by_sample ON files (folder, sample) WHERE sample IS NOT NULL;
CREATE INDEX files_by_signature ON files (folder, signature);
CREATE INDEX files_unwritten ON files (folder) WHERE NOT written;
CREATE INDEX files_asked_for ON files (folder) WHERE again;
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, recipient TEXT NOT NULL, alert_id TEXT NOT NULL, reason TEXT NOT NULL,
    urgent INTEGER NOT NULL, UNIQUE (recipient, alert_id, reason)
);
CREATE INDEX outbox_by_alert ON outbox (alert_id);
CREATE TABLE reminders (alert_id TEXT PRIMARY KEY, raised REAL NOT NULL, reminded REAL NOT NULL, escalated INTEGER NOT NULL DEFAULT 0);
CREATE TABLE health (kind TEXT NOT NULL, name TEXT NOT NULL, problem TEXT, since TEXT NOT NULL, PRIMARY KEY (kind, name));
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
