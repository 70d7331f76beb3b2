package payload

import (
	"bytes"
	"io"
	"os"
)

// spillAbove is the most that one transfer holds in memory, in bytes.
const spillAbove = 2 << 20

// A Spool is a private copy of a payload, which therefore stays as it was verified.
type Spool struct {
	memory []byte
	file   *os.File
	size   int64
}

func newSpool(size int64) (s *Spool, err error) {
	if size <= spillAbove {
		return &Spool{memory: make([]byte, 0, size)}, nil
	}
	file, err := os.CreateTemp("", "perdure-payload-*")
	if err != nil {
		return nil, Unavailable.Errorf("no temporary file can be made: %v", withoutPath(err))
	}
	_ = os.Remove(file.Name()) // so that no crash leaves it; Windows refuses, and Close tries again
	return &Spool{file: file}, nil
}

func (s *Spool) Write(p []byte) (int, error) {
	if s.size += int64(len(p)); s.file == nil {
		s.memory = append(s.memory, p...)
	} else if n, err := s.file.Write(p); err != nil {
		return n, Unavailable.Errorf("writing a temporary file: %v", withoutPath(err))
	}
	return len(p), nil
}

// Content reads it from the start.
func (s *Spool) Content() *io.SectionReader {
	if s.file == nil {
		return contentOf(s.memory)
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

func contentOf(text []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))
}

// copyAll uses a buffer that is large enough to make the system's calls cheap.
func copyAll(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, from, make([]byte, 256<<10)) // a file would bring its own
	return err
}

// Close discards it.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
