package payload

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// partials is where an object is written before it is renamed. It also marks a folder as used.
const partials = ".partial"

// A folder keeps each object in a file. It is made when it is first needed.
type folder string

// within keeps links from leading out of the folder, and its path out of errors.
func (f folder) within(work func(*os.Root) error) error {
	root, err := os.OpenRoot(string(f))
	if err == nil {
		defer root.Close()
		err = work(root)
	}
	return withoutPath(err)
}

func withoutPath(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (f folder) Put(_ context.Context, key string, content *io.SectionReader) error {
	if err := f.create(); err != nil {
		return withoutPath(err)
	}
	return f.within(func(root *os.Root) error {
		for _, dir := range []string{partials, path.Dir(key)} {
			if err := root.MkdirAll(dir, 0o700); err != nil {
				return err
			}
		}
		partial := path.Join(partials, path.Base(key)+"."+rand.Text())
		file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		defer func() { _ = root.Remove(partial) }() // unless it has been renamed
		defer file.Close()
		if err = copyAll(file, content); err == nil {
			err = file.Sync()
		}
		if err == nil {
			err = publish(root, partial, key)
		}
		for dir := key; err == nil && dir != "."; { // whoever made one may not have synced it yet
			dir = path.Dir(dir)
			err = syncDir(root.Open(dir))
		}
		return err
	})
}

// publish also removes what other writers of the key have begun, as one that crashed never will.
func publish(root *os.Root, partial, key string) error {
	err := root.Rename(partial, key)
	if errors.Is(err, fs.ErrNotExist) { // another has published the same bytes, or else deleted them
		_, err = root.Stat(key)
	} else if err == nil {
		for _, name := range partialsOf(root, key) {
			_ = root.Remove(name) // or else Delete will
		}
	}
	return err
}

func partialsOf(root *os.Root, key string) []string {
	names, _ := fs.Glob(root.FS(), path.Join(partials, path.Base(key)+".*")) // an id is no pattern
	return names
}

func (f folder) create() error {
	if f.used() {
		return nil
	}
	if err := os.Mkdir(string(f), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(os.Open(filepath.Dir(string(f))))
}

func syncDir(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func (f folder) Get(_ context.Context, key string) (content io.ReadCloser, err error) {
	err = f.within(func(root *os.Root) error {
		file, err := root.Open(key)
		content = nameless{file}
		return err
	})
	return content, f.unlessAbsent(err)
}

var errNoFolder = errors.New("the folder for large values is missing, or is not the one that they were written to")

// unlessAbsent keeps a folder that has been moved, or not mounted, from passing for one that lacks an object.
func (f folder) unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) && !f.used() {
		return errNoFolder
	}
	return err
}

func (f folder) used() bool {
	_, err := os.Stat(filepath.Join(string(f), partials))
	return err == nil
}

type nameless struct{ io.ReadCloser }

func (n nameless) Read(p []byte) (int, error) {
	read, err := n.ReadCloser.Read(p)
	return read, withoutPath(err)
}

// Delete also removes what a crash left of its writing.
func (f folder) Delete(_ context.Context, key string) error {
	err := f.within(func(root *os.Root) error {
		for _, name := range append(partialsOf(root, key), key) {
			if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return syncDir(root.Open(path.Dir(key)))
	})
	if err = f.unlessAbsent(err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
