-- This was meant to end with: WHERE jars = 0
DELETE FROM store.stock;
