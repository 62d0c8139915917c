UPDATE store.stock SET jars = jars - 2 WHERE item = 'Apricot';
