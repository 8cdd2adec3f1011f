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
-- What each verdict says of each of its samples. `seq` is the record that states it, and `folder` an id in `folders`.
CREATE TABLE sample_verdicts (
    seq INTEGER NOT NULL, verdict_seq INTEGER NOT NULL, folder INTEGER NOT NULL, position INTEGER NOT NULL,
    name TEXT NOT NULL, outcome TEXT NOT NULL, measured_at TEXT NOT NULL, label TEXT, value REAL, distance REAL,
    spectra INTEGER NOT NULL, banned_spectra INTEGER NOT NULL, exempt TEXT NOT NULL, control_name TEXT,
    caution INTEGER NOT NULL, fingerprint TEXT, sample INTEGER NOT NULL, alert_id TEXT, PRIMARY KEY (verdict_seq, position)
) WITHOUT ROWID;
CREATE INDEX sample_verdicts_by_record ON sample_verdicts (seq);
CREATE INDEX sample_verdicts_by_sample ON sample_verdicts (sample);
CREATE INDEX sample_verdicts_by_alert ON sample_verdicts (alert_id) WHERE alert_id IS NOT NULL;
-- The samples of an alert that no verdict raised as its own.
CREATE TABLE sample_alerts (seq INTEGER NOT NULL, sample INTEGER NOT NULL, PRIMARY KEY (seq, sample)) WITHOUT ROWID;
CREATE INDEX sample_alerts_by_sample ON sample_alerts (sample);
CREATE TABLE comments (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, alert_id TEXT NOT NULL, who TEXT NOT NULL, comment TEXT NOT NULL);
CREATE INDEX comments_by_alert ON comments (alert_id);
CREATE TABLE renamings (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL);
CREATE TABLE restorations (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, after_seq INTEGER NOT NULL, after_at TEXT NOT NULL);
-- `settings` is JSON, without secrets.
CREATE TABLE settings (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, settings TEXT NOT NULL, who TEXT);
CREATE TABLE candidates (
    seq INTEGER PRIMARY KEY, at TEXT NOT NULL, folder TEXT NOT NULL, name TEXT NOT NULL, sha256 TEXT NOT NULL,
    who TEXT NOT NULL, origin TEXT NOT NULL
);
CREATE TABLE approvals (
    seq INTEGER PRIMARY KEY, at TEXT NOT NULL, folder TEXT NOT NULL, name TEXT NOT NULL, sha256 TEXT NOT NULL,
    who TEXT NOT NULL, comment TEXT NOT NULL
);
-- Each change of an account. `role` is the one that it has afterwards, and null once it is removed.
CREATE TABLE accounts (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, name TEXT NOT NULL, change TEXT NOT NULL, role TEXT, who TEXT NOT NULL);
-- What people did that no other kind of record holds, such as starting a training.
CREATE TABLE actions (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, detail TEXT NOT NULL);
-- The records that were made by someone who was signed in. In all others, `who` is a name as it was typed.
CREATE TABLE signatures (seq INTEGER PRIMARY KEY, account TEXT NOT NULL);
CREATE INDEX signatures_by_account ON signatures (account);

-- Each sample as it stands: its latest verdict and official result. `verify` derives these again too.
CREATE TABLE samples (
    number INTEGER PRIMARY KEY, folder INTEGER NOT NULL, verdict_seq INTEGER NOT NULL, position INTEGER NOT NULL,
    outcome TEXT NOT NULL, measured_at TEXT NOT NULL, control TEXT, distance REAL, words TEXT NOT NULL,
    official_seq INTEGER, official TEXT
);
CREATE INDEX samples_by_verdict ON samples (verdict_seq);
CREATE INDEX samples_by_folder ON samples (folder, verdict_seq);
CREATE INDEX samples_by_outcome ON samples (outcome);
CREATE INDEX samples_for_trends ON samples (folder, measured_at, distance, control) WHERE control IS NULL AND distance IS NOT NULL;
CREATE INDEX samples_of_controls ON samples (folder) WHERE control IS NOT NULL;
CREATE INDEX samples_with_results ON samples (official_seq) WHERE official_seq IS NOT NULL;

-- Work in hand. These rows change, and are no part of the record.
CREATE TABLE folders (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, path BLOB NOT NULL, marked INTEGER NOT NULL DEFAULT 0,
    watched INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE files (
    folder TEXT NOT NULL, path BLOB NOT NULL, signature TEXT NOT NULL, sha256 TEXT, verdict_seq INTEGER, sample BLOB,
    written INTEGER NOT NULL, again INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (folder, path)
) WITHOUT ROWID;
CREATE INDEX files_by_sample ON files (folder, sample) WHERE sample IS NOT NULL;
CREATE INDEX files_by_signature ON files (folder, signature);
CREATE INDEX files_by_verdict ON files (verdict_seq);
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
-- Secrets stay out of the records, which are never erased.
CREATE TABLE passwords (account TEXT PRIMARY KEY, hash TEXT NOT NULL);
