package main

func Example() {
	main()
	// Output:
	// 0 you
	// 1 asked
	// 2 why
}
