package postgres

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/perdure-dev/perdure/internal/store"
)

var (
	allBinary = []int16{pgx.BinaryFormatCode}
	buffers   = sync.Pool{New: func() any { return new([]byte) }}
)

// apply encodes its arrays itself. pgx would need each row type registered on each
// connection, and its reflection costs as much as the workflows do.
func apply(ctx context.Context, conn *pgx.Conn, writes []*store.Write) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = (*buffer)[:0]

	call := store.NewArrayCall(writes)
	kinds := call.Arguments()
	arrays := make([][]byte, len(kinds))
	for i, rows := range kinds {
		if start := len(*buffer); len(rows) > 0 {
			*buffer = appendArray(*buffer, rows)
			arrays[i] = (*buffer)[start:]
		}
	}
	// This reads on to the end of the reply, which outside a transaction comes after the commit.
	reply := conn.PgConn().ExecParams(ctx, store.ArrayStatement, arrays, nil, allBinary, allBinary)
	matched, err := pgx.CollectExactlyOneRow(pgx.RowsFromResultReader(conn.TypeMap(), reply), pgx.RowTo[[]int64])
	call.Matched(matched)
	return err
}

// appendArray writes the binary form of an array of a composite type. Since
// PostgreSQL 14, the server ignores what it says of that type's OID.
func appendArray(to []byte, rows store.Rows) []byte {
	const dimensions, hasNulls, elementOID, lowerBound = 1, 0, 0, 1
	to = appendInts(to, dimensions, hasNulls, elementOID, len(rows), lowerBound)
	for _, row := range rows {
		sizeAt := len(to)
		to = appendInts(to, 0, len(row))
		for _, value := range row {
			to = appendField(to, value)
		}
		binary.BigEndian.PutUint32(to[sizeAt:], uint32(len(to)-sizeAt-4))
	}
	return to
}

func appendField(to []byte, value any) []byte {
	const null = -1
	switch value := value.(type) {
	case int64:
		return binary.BigEndian.AppendUint64(appendInts(to, pgtype.Int8OID, 8), uint64(value))
	case string:
		return append(appendInts(to, pgtype.TextOID, len(value)), value...)
	}
	bytes := value.([]byte)
	if bytes == nil {
		return appendInts(to, pgtype.ByteaOID, null)
	}
	return append(appendInts(to, pgtype.ByteaOID, len(bytes)), bytes...)
}

func appendInts(to []byte, values ...int) []byte {
	for _, value := range values {
		to = binary.BigEndian.AppendUint32(to, uint32(value))
	}
	return to
}
