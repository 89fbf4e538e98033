"""The schema, as an ordered list. Append to it; never change an entry that was released.

`tenant`, `subject`, `name`, `fingerprint` and `request` are random ids or keyed hashes.
"""

MIGRATIONS = [
    """
    CREATE TABLE store (
        id TEXT NOT NULL, ledger_seq INTEGER NOT NULL, ledger_mac TEXT NOT NULL, probed_at REAL,
        enforced_mac TEXT
    );
    CREATE TABLE tenants (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, sealed_name BLOB, closure TEXT
    );
    CREATE INDEX tenants_by_name ON tenants (name);
    CREATE TABLE records (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        family TEXT NOT NULL,
        tenant TEXT NOT NULL,
        subject TEXT NOT NULL,
        tier INTEGER NOT NULL,
        flags INTEGER NOT NULL,
        indexing TEXT NOT NULL,
        request TEXT,
        created_at REAL NOT NULL,
        erased_at REAL,
        uses INTEGER NOT NULL DEFAULT 0,
        used_at REAL,
        sealed BLOB
    );
    CREATE INDEX records_by_family ON records (family);
    CREATE INDEX records_by_tenant ON records (tenant);
    CREATE INDEX records_by_subject ON records (tenant, subject);
    CREATE UNIQUE INDEX records_by_request ON records (tenant, request) WHERE request IS NOT NULL;
    CREATE INDEX records_unsettled ON records (flags) WHERE flags & 88;
    CREATE TABLE derivatives (
        record INTEGER NOT NULL, kind TEXT NOT NULL, version TEXT NOT NULL, sealed BLOB NOT NULL,
        UNIQUE (record, kind)
    );
    CREATE INDEX derivatives_by_version ON derivatives (kind, version);
    CREATE TABLE links (
        parent TEXT NOT NULL, child TEXT NOT NULL, PRIMARY KEY (parent, child)
    ) WITHOUT ROWID;
    CREATE INDEX links_by_child ON links (child);
    CREATE TABLE origins (
        owner TEXT NOT NULL, fingerprint TEXT NOT NULL, PRIMARY KEY (owner, fingerprint)
    ) WITHOUT ROWID;
    CREATE INDEX origins_by_fingerprint ON origins (fingerprint);
    CREATE TABLE erased_origins (fingerprint TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE cutoffs (
        subject TEXT PRIMARY KEY, tenant TEXT NOT NULL, at REAL NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE history (
        family TEXT NOT NULL, nonce TEXT NOT NULL, action TEXT NOT NULL, reason TEXT,
        at REAL NOT NULL, PRIMARY KEY (family, nonce)
    ) WITHOUT ROWID;
    CREATE TABLE receipts (
        hash TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL, record TEXT, envelope BLOB NOT NULL
    );
    CREATE INDEX receipts_by_record ON receipts (record);
    CREATE INDEX receipts_by_tenant ON receipts (tenant);
    CREATE TABLE traces (
        id TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL, channel TEXT NOT NULL,
        subject TEXT NOT NULL, body BLOB NOT NULL
    );
    CREATE INDEX traces_by_channel ON traces (tenant, channel);
    CREATE TABLE notes (
        id TEXT PRIMARY KEY, tenant TEXT NOT NULL, topic TEXT NOT NULL, name TEXT NOT NULL,
        subject TEXT NOT NULL, expires_at REAL, sealed BLOB NOT NULL, UNIQUE (tenant, topic, name)
    );
    CREATE INDEX notes_by_subject ON notes (tenant, subject, topic);
    CREATE INDEX notes_by_expiry ON notes (expires_at) WHERE expires_at IS NOT NULL;
    CREATE TABLE jobs (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL, kind TEXT NOT NULL,
        lane INTEGER NOT NULL, subject TEXT NOT NULL, record TEXT, created_at REAL NOT NULL,
        due_at REAL NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0, sealed BLOB
    );
    CREATE INDEX jobs_by_kind ON jobs (kind, lane);
    CREATE INDEX jobs_by_time ON jobs (kind, due_at, tenant, created_at);
    CREATE INDEX jobs_by_record ON jobs (record);
    CREATE TABLE retired_keys (owner TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE api_keys (
        lookup_id TEXT PRIMARY KEY, tenant TEXT NOT NULL, secret_hash TEXT NOT NULL,
        scope TEXT NOT NULL, created_at REAL NOT NULL, expires_at REAL, revoked_at REAL,
        sealed_label BLOB NOT NULL
    );
    """,
]
