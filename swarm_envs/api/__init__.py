"""The standard interfaces, each written once for every task as a thin layer over `Episodes`."""
