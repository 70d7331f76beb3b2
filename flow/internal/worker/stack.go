package worker

// growStack is for a new goroutine that will call an engine in this process. Growing
// costs by the frame, so once now is cheaper than several times deep in the kernel.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	occupy(&room)
}

//go:noinline
func occupy(*[10 << 10]byte) {}
