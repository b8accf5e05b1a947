set(missing "later")
