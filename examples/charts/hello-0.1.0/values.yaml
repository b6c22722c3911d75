name: world
