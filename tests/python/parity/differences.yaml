# What rtq gives where it is not what Spark gave; null is an error. docs/python/functions.md lists these.
"'7' as INT": null
"2.5 as INT": null
"[1, 'a'] as STRING": null
"3 as DECIMAL(5,2)": [["3.00"], [null]]
"[1, 2] as STRUCT<a: INT, b: INT>": [["{1, 2}"], [null]]
"Decimal('1.005') as DECIMAL(5,2)": [["1.01"], [null]]
"Row(b=2, a=1) as STRUCT<a: INT, b: INT>": [["{1, 2}"], [null]]
scalar VARIANT:
  - ["variant {'a': 'x', 'b': [1, Decimal('2.5'), None]}", '{"a":"x","b":[1,2.5,null]}']
  - [None, null]
pandas VARIANT:
  - ['Series of VariantVal.parseJson(''{"a":"x","b":[1,2.5,null]}'')', '{"a":"x","b":[1,2.5,null]}']
  - [Series of None, null]
