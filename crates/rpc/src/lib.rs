//! The wire schema, TLS, identity and the client.
