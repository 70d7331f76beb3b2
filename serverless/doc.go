// Package serverless compiles Serverless Workflow 0.8 documents, in JSON or YAML, and
// runs them on a [flow.Worker].
//
//	set, err := serverless.Load(os.DirFS("."), "workflows")
//	...
//	set.Handle(worker)
//
// A document's id is its workflow name, so any client starts it, with one object as
// its input. A function is an activity of the same name, in any language. A run takes
// the newest version unless its [Version] memo names another, and stays on it.
//
// What cannot be run, such as an event state, is refused by [Compile] with its path.
// No URL or file that a document names is ever opened.
package serverless
