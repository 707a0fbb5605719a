// Package interop holds tests and benchmarks against the real bwmarrin/snowflake
// and sonyflake modules: the same decoding, the same text forms, and no
// duplicate when they run beside firn as docs/migration.md says.
package interop
